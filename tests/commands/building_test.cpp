// `finetune` on genomes in a taxonomy.
#include <fmt/format.h>

#include "tests/commands/grafted_model.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Building : public WithTaxa {
 protected:
  void expect_knows_its_genomes(const std::string& model, const std::string& alterum = kAlterum) const {
    for (const int64_t length : {150, 3000}) {
      write("reads.fa", reads_of(primum_, "p", 100, length) + reads_of(alterum_, "a", 100, length));
      auto counts = labels("reads.fa -m " + model);
      EXPECT_THAT(counts[kPrimum], testing::AllOf(testing::Ge(95), testing::Le(100))) << length;
      EXPECT_THAT(counts[alterum], testing::AllOf(testing::Ge(95), testing::Le(100))) << length;
    }
    write("strange.fa", reads_of(shared_, "both", 50) + reads_of(random_dna(20000, 9, 0.4), "new", 100));
    auto counts = labels("strange.fa -m " + model);
    EXPECT_EQ(counts[kPrimum] + counts[alterum], 0);
    EXPECT_GE(counts["Exemplum"], 45);
  }
};

TEST_F(Building, AGraftAddsGenomesAndForgetsNothing) {
  succeed(kGraft + std::string("-o own"));
  expect_knows_its_genomes("own");
  const std::string example = project_file("examples/reads.bam");
  auto before = labels(example), after = labels(example + " -m own");
  for (const char* name : {"Escherichia coli", "Plasmodium falciparum"}) {
    EXPECT_GT(before[name], 30);
    EXPECT_NEAR(after[name], before[name], 5);
  }
  EXPECT_THAT(
      succeed("dnamamba classify reads.fa -m own --report /dev/stdout -o /dev/null | cut -f 4-"),
      HasSubstr(
          "D\t2\t  Bacteria\nP\t1239\t    Bacillota\nG\t90001\t      Exemplum\nS\t90002\t        Exemplum primum\n"));
}

TEST_F(Building, GraftsStackAndTheirOutputsTellThemApart) {
  succeed(
      "head -n 2 sheet.tsv > first.tsv; sed 2d sheet.tsv > second.tsv; "
      "dnamamba finetune --samples first.tsv --taxonomy taxdump -o first; "
      "dnamamba finetune -m first --samples second.tsv --taxonomy taxdump -o second");
  expect_knows_its_genomes("second");
  const auto checksum = [&](const char* model) {
    return succeed(fmt::format(
        "dnamamba classify reads.fa -m {} --html /dev/stdout -o /dev/null | grep -o 'index md5 [0-9a-f]*'", model));
  };
  EXPECT_NE(checksum("first"), checksum("second"));
}

TEST_F(Building, TakesGtdbLineages) {
  write("gtdb.csv",
        "file,classification\nprimum.fa,d__Bacteria;p__Bacillota;g__Exemplum;s__Exemplum primum\n"
        "alterum.fa,d__Bacteria;p__Bacillota;g__Exemplum;s__Exemplum sp001\n");
  succeed("dnamamba finetune --samples gtdb.csv -o own");
  expect_knows_its_genomes("own", "Exemplum sp001");
}

TEST_F(Building, TakesAFolderOfNcbisDatasets) {
  succeed(
      "d=got/ncbi_dataset/data; mkdir -p $d/GCF_1.1 $d/GCA_2.1; cp primum.fa $d/GCF_1.1/GCF_1.1_x_genomic.fna; "
      "cp alterum.fa $d/GCF_1.1/cds_from_genomic.fna; cp alterum.fa $d/GCA_2.1/GCA_2.1_y_genomic.fna");
  write(
      "got/ncbi_dataset/data/assembly_data_report.jsonl",
      R"({"accession":"GCF_1.1","pairedAccession":"GCA_1.1","organism":{"organismName":"Exemplum primum K1","taxId":90004}}
{"accession":"GCA_1.1","organism":{"organismName":"Exemplum primum K1","taxId":90004}}
{"accession":"GCA_2.1","organism":{"organismName":"Exemplum alterum","taxId":90003}}
)");
  succeed("dnamamba finetune --genomes got -o named; dnamamba finetune --genomes got --taxonomy taxdump -o placed");
  expect_knows_its_genomes("named", "Exemplum alterum");
  expect_knows_its_genomes("placed");
}

TEST_F(Building, TrainsFromFreshWeightsAndResumesExactly) {
  const std::string run =
      kGraft + std::string("--from-scratch --layers 1 --width 16 --length 512 --tokens 4Mi --resume ");
  succeed(run + "-o whole");
  expect_knows_its_genomes("whole");
  ASSERT_EQ(shell(run + "-o parts --stop-after 0.001s").code, 75);
  succeed("dnamamba classify -m parts reads.fa; " + run + "-o parts; diff -r -x checkpoints whole parts");
}

TEST_F(Building, ABaseLevelModelGainsAnIndex) {
  succeed(fmt::format(
      "dnamamba pretrain primum.fa --tokens 4Ki -o base {}; {} -m base --length 256 --tokens 1Mi --lr 0.01 -o own",
      kTiny, kGraft));
  expect_knows_its_genomes("own");
}

TEST_F(Building, AnExampleStaysOutOfTheIndex) {
  write("sheet.tsv", "file\ttaxid\textent\nprimum.fa\t90002\nalterum.fa\t90003\texample\n");
  succeed(kGraft + std::string("-o own"));
  write("reads.fa", reads_of(alterum_, "a", 50));
  EXPECT_THAT(succeed("dnamamba classify -m own reads.fa --probabilities"), testing::Not(HasSubstr("alterum")));
}

TEST_F(Building, BadInputIsRefused) {
  for (const auto& [row, message] : {std::pair{"primum.fa\t77777", "no taxon with the taxid 77777"},
                                     {"primum.fa\t", "its taxid is empty"},
                                     {"primum.fa\t90002\tpartly", "write whole, sample or example"},
                                     {"primum.fa\t90002\texample", "nothing to graft on"},
                                     {"primum.fa\t2", "is the parent of"}}) {
    write("bad.tsv", fmt::format("file\ttaxid\textent\n{}\n", row));
    expect_refusal("dnamamba finetune --samples bad.tsv --taxonomy taxdump", 1, message);
  }
  expect_refusal(kGraft + std::string("--tokens 1M"), 2, "--from-scratch");
  expect_refusal(kGraft + std::string("--index-density 12"), 2, "power of two");
  expect_refusal("dnamamba finetune -m @reads-v2 --class maize=host.fa", 2, "give its binomial");
  expect_refusal("dnamamba finetune --genomes taxdump", 1, "assembly_data_report.jsonl");
}

TEST_F(Building, ADamagedIndexIsNamed) {
  const std::string copy = "rm -rf m; cp -r " + project_file("share/dnamamba/models/reads-v2").string() + " m; ";
  for (const auto& [damage, message] :
       {std::pair{"truncate -s -9 m/index.safetensors", "index.safetensors: it is truncated"},
        {"dd if=/dev/zero of=m/index.safetensors bs=1M seek=3 count=1 conv=notrunc 2>/dev/null", "altered or damaged"},
        {"rm m/index.safetensors", "index.safetensors"}})
    expect_refusal(fmt::format("{}{}; dnamamba classify -m m host.fa", copy, damage), 1, message);
}

}  // namespace
}  // namespace dnamamba::test
