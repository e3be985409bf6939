#include <fmt/core.h>

#include <cmath>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kHeader = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n";
constexpr size_t kFlank = 40;

class Variants : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("ref.fa", ">other\nACGT\n>chr1\n" + contig_ + '\n');
  }

  [[nodiscard]] std::string record(size_t position, size_t length, const std::string& alts) const {
    return fmt::format("chr1\t{}\t.\t{}\t{}\t.\t.\t.\n", position, contig_.substr(position - 1, length), alts);
  }

  [[nodiscard]] static std::string command(const std::string& more = "") {
    const char* model = more.find(" -m ") == std::string::npos ? "-m @base-v2" : "";
    return fmt::format("dnamamba score ref.fa {} --flank {} --variants {}", model, kFlank,
                       more.empty() ? "in.vcf" : more);
  }

  // Each record's INFO, by key.
  [[nodiscard]] static std::vector<Row> infos(const std::string& vcf) {
    std::vector<Row> all;
    for (const std::string_view line : io::split_fields(vcf, "\n")) {
      if (line.starts_with('#')) continue;
      Row& info = all.emplace_back();
      for (const std::string_view entry : io::split_fields(io::split_fields(line, "\t").at(7), ";"))
        info.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
    }
    return all;
  }

  [[nodiscard]] std::string window(size_t position, size_t length, const std::string& allele) const {
    const size_t start = position - 1, before = std::min(start, kFlank);
    return contig_.substr(start - before, before) + allele + contig_.substr(start + length, kFlank);
  }

  [[nodiscard]] std::vector<double> column(const std::string& arguments, const std::string& name,
                                           const std::vector<std::string>& sequences) const {
    std::string fasta;
    for (const std::string& sequence : sequences) fasta.append(">s\n").append(sequence) += '\n';
    write("windows.fa", fasta);
    std::vector<double> values;
    for (const Row& row : parse_table(succeed("dnamamba " + arguments + " windows.fa --context 0 --precision fp32")))
      values.push_back(std::stod(row.at(name)));
    return values;
  }

  std::string contig_ = random_dna(99, 1) + "ACGTA" + random_dna(96, 2) + "NN" + random_dna(98, 3);
};

TEST_F(Variants, ASubstitutionIsTheDifferenceOfWholeWindows) {
  write("in.vcf", kHeader + record(100, 1, "C,g") + record(100, 1, "T") + record(100, 2, "GT") + record(1, 1, "A,C") +
                      record(190, 1, "A,C"));
  const auto whole =
      column("score", "log_likelihood",
             {window(100, 1, "A"), window(100, 1, "C"), window(100, 1, "G"), window(100, 1, "T"), window(100, 2, "AC"),
              window(100, 2, "GT"), window(1, 1, "A"), window(1, 1, "C"), window(190, 1, "A"), window(190, 1, "C")});
  // The smaller batch takes each allele's suffix in turn, in parts.
  for (const std::string batch : {"30", "64Ki"}) {
    const auto scored = infos(succeed(command("in.vcf --batch-tokens " + batch)));
    const auto llr = [&](size_t row, size_t alt) {
      return std::stod(std::string(io::split_fields(scored.at(row).at("DNAMAMBA_LLR"), ",").at(alt)));
    };
    EXPECT_NEAR(llr(0, 0), whole[1] - whole[0], 1e-3);
    EXPECT_NEAR(llr(0, 1), whole[2] - whole[0], 1e-3);
    EXPECT_NEAR(llr(1, 0), whole[3] - whole[0], 1e-3);
    EXPECT_NEAR(llr(2, 0), whole[5] - whole[4], 1e-3);
    EXPECT_NEAR(llr(3, 1) - llr(3, 0), whole[7] - whole[6], 1e-3);
    EXPECT_NEAR(llr(4, 1) - llr(4, 0), whole[9] - whole[8], 1e-3);
    EXPECT_EQ(scored[3].at("DNAMAMBA_FLANKS"), "0,40");
    EXPECT_FALSE(scored[0].contains("DNAMAMBA_FLANKS"));
  }
}

TEST_F(Variants, AnIndelIsScoredByTheFlankThatFollowsOnEachStrand) {
  write("in.vcf", kHeader + record(100, 3, "A,ATT"));
  std::vector<std::string> sequences;
  for (const std::string& text : {window(100, 3, "A"), window(100, 3, "ACG")}) {
    for (const std::string& strand : {text, reverse_complement(text)})
      sequences.insert(sequences.end(), {strand, strand.substr(0, strand.size() - kFlank)});
  }
  const auto values = column("score --strand forward", "log_likelihood", sequences);
  const auto flank = [&](size_t i) { return values[2 * i] - values[2 * i + 1]; };
  const Row both = infos(succeed(command())).at(0), forward = infos(succeed(command("in.vcf --strand forward"))).at(0);
  EXPECT_NEAR(std::stod(forward.at("DNAMAMBA_INDEL_LLR")), flank(0) - flank(2), 1e-3);
  EXPECT_NEAR(std::stod(both.at("DNAMAMBA_INDEL_LLR")), (flank(0) - flank(2) + flank(1) - flank(3)) / 2, 1e-3);
  EXPECT_THAT(both.at("DNAMAMBA_INDEL_LLR"), testing::EndsWith(",."));
  EXPECT_THAT(both.at("DNAMAMBA_LLR"), testing::StartsWith(".,"));
}

TEST_F(Variants, AHeadGivesTheChangeInAClassProbability) {
  write("in.vcf", kHeader + record(100, 1, "G") + record(100, 3, "A"));
  const auto human = column("classify -m @reads-v1 --no-screen --probabilities", "p_human",
                            {window(100, 1, "A"), window(100, 1, "G"), window(100, 3, "ACG"), window(100, 3, "A")});
  const auto scored = infos(succeed(command("in.vcf -m @reads-v1 --class human")));
  EXPECT_NEAR(std::stod(scored.at(0).at("DNAMAMBA_DELTA")), human[1] - human[0], 1e-4);
  EXPECT_NEAR(std::stod(scored.at(1).at("DNAMAMBA_DELTA")), human[3] - human[2], 1e-4);
  expect_refusal(command("in.vcf -m @reads-v1 --class dog"), 2, "no class 'dog'");
}

TEST_F(Variants, AMaskedModelScoresOnlySnvs) {
  succeed(pretrain("--objective masked --tokens 32Ki -o masked"));
  write("in.vcf", kHeader + record(100, 1, "C,T,AT") + record(101, 1, "A"));
  const auto scored = infos(succeed(command("in.vcf -m masked")));
  EXPECT_EQ(scored.at(0).at("DNAMAMBA_REASON"), ".,.,not_snv");
  // It learnt from a genome that is 80% A and T.
  EXPECT_NEAR(std::stod(scored.at(0).at("DNAMAMBA_LLR")), -std::log(4), 0.6);
  EXPECT_NEAR(std::stod(scored.at(1).at("DNAMAMBA_LLR")), std::log(4), 0.6);
}

TEST_F(Variants, EachAlleleWithoutAScoreHasAReason) {
  write("in.vcf",
        kHeader + record(100, 1, "<DEL>,*,A[chr1:5[,N,C,.A") + record(100, 1, ".") + record(201, 1, "A") +
            "chr1\t0\t.\tN\t.[chr1:9[\t.\t.\t.\nchr1\t301\t.\tN\tA\t.\t.\t.\nother\t1\t.\tACGT\tA\t.\t.\t.\n");
  const Run run = shell(command());
  std::vector<std::string> reasons;
  for (const Row& info : infos(run.out)) reasons.push_back(info.at("DNAMAMBA_REASON"));
  EXPECT_THAT(reasons, testing::ElementsAre("symbolic,spanning_deletion,breakend,ambiguous_base,.,breakend", "no_alt",
                                            "ambiguous_base", "telomere", "telomere", "no_flank"));
  EXPECT_THAT(run.err, HasSubstr("2 alleles without a score: telomere"));
}

TEST_F(Variants, RecordsKeepTheirTextAndBcftoolsReadsEveryForm) {
  const std::string start = "chr1\t100\trs1\ta\tC,AT\t29.123456789\tPASS\tAF=0.123456789,1e-3;DB";
  const std::string header =
      "##fileformat=VCFv4.2\n##INFO=<ID=AF,Number=A,Type=Float,Description=\"f\">\n"
      "##INFO=<ID=DB,Number=0,Type=Flag,Description=\"d\">\n##FORMAT=<ID=GT,Number=1,Type=String,Description=\"g\">\n"
      "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tS1\n";
  write("in.vcf", header + "chr1\t2\t.\t" + contig_[1] + "\t<DEL>,A\t.\t.\t.\tGT\t./.\n" + start + "\tGT\t0|1\n");
  const std::string text = succeed(command());
  EXPECT_THAT(text, HasSubstr(start + ";DNAMAMBA_LLR="));
  EXPECT_THAT(text, HasSubstr("\tGT\t0|1\n"));
  succeed(command("in.vcf -o out.vcf.gz") + " && tabix out.vcf.gz && " + command("in.vcf -o out.bcf"));
  const std::string records = succeed("bcftools view -H out.vcf.gz");
  EXPECT_THAT(records, HasSubstr("DNAMAMBA_REASON=symbolic,.;DNAMAMBA_FLANKS=1,40"));
  EXPECT_EQ(succeed("bcftools view -H out.bcf"), records);
  // Scoring again replaces the fields.
  EXPECT_EQ(succeed("cat out.bcf | " + command("- -o again.bcf") + " && bcftools view -H again.bcf"), records);
  EXPECT_EQ(succeed(command("out.bcf") + " | bcftools view -H"), records);
  EXPECT_EQ(infos(succeed(command("out.vcf.gz"))), infos(text));
  EXPECT_EQ(succeed("(printf '\\xef\\xbb\\xbf'; sed 's/$/\\r\\n/' in.vcf) | zstd | " + command("-")), text);
  expect_refusal("head -c -30 out.bcf | " + command("-"), 1, "truncated");
}

TEST_F(Variants, BadRecordsAreErrorsThatLeaveNoOutput) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"chr1\t100\t.\tC\tG\t.\t.\t.", "line 3: REF at chr1:100 is C, but the reference has A; is it another assembly?"},
      {"chr1\t900\t.\tC\tG\t.\t.\t.", "only 300 bases"},
      {"7\t100\t.\tA\tG\t.\t.\t.", "none of its contigs, such as '7', is in the reference, which has other, chr1"},
      {"chr1\t1e+02\t.\tA\tG\t.\t.\t.", "line 3: POS is '1e+02'"},
      {"chr1\t100\t.\tA", "line 3: a VCF record needs 8 columns"},
      {"chr1 100 . A G . . .", "separated by tabs"}};
  for (const auto& [line, message] : cases) {
    write("in.vcf", kHeader + line);
    expect_refusal(command("in.vcf -o out.vcf"), 1, message);
    EXPECT_FALSE(exists("out.vcf"));
  }
  write("in.vcf", kHeader + cases[0].first);
  EXPECT_THAT(succeed(command("in.vcf --skip-mismatches")), HasSubstr("DNAMAMBA_REASON=ref_mismatch"));
  expect_refusal(command("ref.fa"), 1, "expected BCF, or VCF");
}

TEST_F(Variants, NoVariantsGiveAValidEmptyFile) {
  for (const std::string text : {"", kHeader}) {
    write("in.vcf", text);
    const Run run = shell(command() + " | bcftools view");
    EXPECT_EQ(run.code, 0);
    EXPECT_THAT(run.err, HasSubstr("holds no variants"));
    EXPECT_THAT(run.out, Not(HasSubstr("\nchr1")));
  }
}

TEST_F(Variants, EverySpellingOfAnEditGetsOneScoreAndKeepsItsText) {
  contig_.replace(49, 8, "GTTTTTCA");
  write("ref.fa", ">chr1\n" + contig_ + '\n');
  const std::string deletions =
      record(50, 2, "G") + record(54, 2, "T") + record(49, 9, contig_[48] + std::string("GTTTTCA"));
  write("in.vcf",
        kHeader + deletions + record(50, 1, "GT") + record(55, 2, "TTC") + record(56, 1, "G") + record(55, 3, "TGA"));
  for (const std::string model : {"@base-v1", "@reads-v1"}) {
    const std::string text = succeed(command("in.vcf -m " + model));
    const auto scored = infos(text);
    for (const auto& [row, same] : {std::pair{1, 0}, {2, 0}, {4, 3}, {6, 5}})
      EXPECT_EQ(scored.at(row), scored.at(same));
    EXPECT_NE(scored.at(0), scored.at(3));
    EXPECT_THAT(text, HasSubstr("chr1\t54\t.\tTT\tT\t"));
  }
}

TEST_F(Variants, ContigsAreMatchedAndAnUnknownOneGetsAReason) {
  write("in.vcf", kHeader + record(100, 1, "C"));
  const Row plain = infos(succeed(command())).at(0);
  write("in.vcf", kHeader + record(100, 1, "C").substr(3) + "Un_gl7\t5\t.\tA\tC,G\t.\t.\t.\n");
  const Run run = shell(command());
  EXPECT_THAT(run.err, HasSubstr("contig '1' is taken for the reference's 'chr1'"));
  EXPECT_EQ(infos(run.out).at(0), plain);
  EXPECT_EQ(infos(run.out).at(1).at("DNAMAMBA_REASON"), "unknown_contig,unknown_contig");
  succeed(command("in.vcf --shard 2/2"));
  EXPECT_EQ(succeed("head -n 3 in.vcf | " + command("- -o o.bcf; bcftools query -f %CHROM o.bcf")), "1");
}

TEST_F(Variants, GenotypesOfVcf44AreKept) {
  const std::string samples = "\tGT:XP\t|0|1:1,2\t/0|1:1,2\t|1/0:3,4\t0|1:.\n";
  write("in.vcf",
        "##fileformat=VCFv4.4\n##FORMAT=<ID=GT,Number=1,Type=String,Description=\"g\">\n"
        "##FORMAT=<ID=XP,Number=P,Type=Integer,Description=\"p\">\n"
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\td\nchr1\t100\t.\tA\tC\t.\t.\t." +
            samples);
  EXPECT_THAT(succeed(command()),
              testing::AllOf(HasSubstr("DNAMAMBA_LLR="), HasSubstr("Number=P"), testing::EndsWith(samples)));
  // In BCF an allele is twice its number from 1, plus one if it is phased.
  EXPECT_THAT(succeed(command("in.vcf -o o.bcf; gzip -dc o.bcf")), HasSubstr("\x21\3\5\2\5\5\2\3\5"));
}

}  // namespace
}  // namespace dnamamba::test
