// The commands with the bundled gene model. Their gene is ACTB, which it was trained on: docs/benchmarks/genes.md has
// its accuracy.
#include <fmt/format.h>

#include "io/sources/genome_loader.hpp"
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class GeneModel : public Workspace {
 protected:
  void SetUp() override {
    const std::filesystem::path loci = outside_data("data/human/lrg_train.2bit");
    if (loci.empty()) GTEST_SKIP() << "the human loci are absent";
    const io::Genome genome = io::load_genome({loci});
    dna_ = std::ranges::find(genome.contigs, "LRG_132", &io::Contig::name)->bases.letters({0, 10000});
    write("g.fa", ">plus\n" + dna_ + "\n>minus\n" + reverse_complement(dna_) + '\n');
  }

  // That edit of the gene, on the contig of each strand.
  [[nodiscard]] std::string records(int64_t position, int64_t length, const std::string& alt) const {
    const std::string ref = dna_.substr(position - 1, length);
    return fmt::format("plus\t{}\t.\t{}\t{}\t.\t.\t.\nminus\t{}\t.\t{}\t{}\t.\t.\t.\n", position, ref, alt,
                       std::ssize(dna_) + 2 - position - length, reverse_complement(ref), reverse_complement(alt));
  }

  std::string dna_;
};

TEST_F(GeneModel, FindsAGeneOnEitherStrandAndGffreadTranslatesIt) {
  write("cut.fa", ">cut\n" + dna_.substr(6300, 1200) + "\n>tuc\n" + reverse_complement(dna_.substr(6301, 1200)) + '\n');
  succeed("cat cut.fa >> g.fa; dnamamba annotate g.fa -o genes.gff3 --sites sites.bed");
  EXPECT_THAT(
      succeed("awk '$3 == \"CDS\" { printf \"%s%s%s-%s \", $1, $7, $4, $5 }' genes.gff3"),
      testing::AllOf(HasSubstr("plus+5945-6067 plus+6202-6441 plus+6883-7321 plus+7417-7598 plus+7711-7854 "),
                     HasSubstr("minus-2147-2290 minus-2403-2584 minus-2680-3118 minus-3560-3799 minus-3934-4056 ")));
  EXPECT_THAT(read("sites.bed"),
              testing::AllOf(HasSubstr("plus\t6067\t6068\tdonor\t"), HasSubstr("plus\t6200\t6201\tacceptor\t"),
                             HasSubstr("minus\t3932\t3933\tdonor\t")));
  const Run translation =
      shell("gffread -E -g g.fa -y proteins.fa genes.gff3 -o /dev/null && grep -v '>' proteins.fa | tr -d '\\n'");
  EXPECT_EQ(translation.code, 0);
  EXPECT_THAT(translation.err, testing::Not(testing::ContainsRegex("Warning|Error")));
  EXPECT_THAT(translation.out, testing::MatchesRegex("[A-Z]*MDDDIAALVV[A-Z]*"));
  EXPECT_EQ(succeed("grep -v '>' proteins.fa | tr -d '\\n' | grep -o GYALPHAILRLD | wc -l"), "4\n");
}

TEST_F(GeneModel, NamesWhatAVariantChangesWhateverItsNeighbours) {
  const std::string header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n";
  const std::string anchor = dna_.substr(6999, 1);
  write("in.vcf", header + records(6442, 1, "A") + records(6882, 1, "C") + records(6991, 3, "TAA") +
                      records(7000, 2, anchor) + records(6650, 4, dna_.substr(6649, 1)));
  const std::string query =
      " | bcftools query -f '%DNAMAMBA_CHANGE %DNAMAMBA_CHANGE_STRAND %DNAMAMBA_CHANGE_POS %DNAMAMBA_EFFECT\\n'";
  succeed("dnamamba score g.fa --variants in.vcf -o out.bcf --precision fp32");
  write("all", succeed("cat out.bcf" + query));
  EXPECT_EQ(succeed("awk 'NR <= 6 { print $1, $2, $3, ($4 > 0.5) } NR > 6 { print $1, $2, ($4 > 0.5) }' all"),
            "donor_lost + 6442 1\ndonor_lost - 3559 1\nacceptor_lost + 6882 1\nacceptor_lost - 3119 1\n"
            "stop_gained + 6991 1\nstop_gained - 3008 1\nframeshift + 1\nframeshift - 1\n. . 0\n. . 0\n");
  EXPECT_THAT(succeed("bcftools view -h out.bcf"), HasSubstr("Missense effects are not modelled"));
  write("one.vcf", header + records(6991, 3, "TAA"));
  expect_same_table(succeed("dnamamba score g.fa --variants one.vcf --precision fp32" + query + " | tr ' ' '\\t'"),
                    succeed("sed -n 5,6p all | tr ' ' '\\t'"), 1e-4);
}

}  // namespace
}  // namespace dnamamba::test
