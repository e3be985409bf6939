#include <fmt/core.h>

#include <cmath>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Inference : public Workspace {
 protected:
  void SetUp() override {
    write("in.fa", ">read\n" + random_dna(150, 1) + "\n>empty\n>gap\nNNN\n>long\n" + long_ + "\n>one\nG\n");
  }

  [[nodiscard]] std::string table(const std::string& arguments) const {
    return succeed("dnamamba " + arguments + " --precision fp32");
  }

  std::string long_ = random_dna(1200, 2) + "NNNN" + random_dna(96, 3);
};

TEST_F(Inference, ClassifyKeepsARowForEveryRecord) {
  const std::string text = table("classify -m @reads-v1 in.fa --probabilities --confidence 0");
  EXPECT_THAT(text, StartsWith("id\tlength\tlabel\ttaxid\tconfidence\tbest_label\tbest_confidence\treason\tp_"));
  const auto rows = parse_table(text);
  ASSERT_EQ(rows.size(), 5);
  EXPECT_THAT(text, HasSubstr("\nempty\t0\tunclassified\t0\tNA\tNA\tNA\tempty\tNA\t"));
  EXPECT_EQ(rows[2].at("reason"), "all_n");
  EXPECT_EQ(parse_table(table("classify -m @reads-v1 in.fa")).at(3).at("reason"), "random");
  EXPECT_EQ(rows[3].at("confidence"), rows[3].at("p_" + rows[3].at("label")));

  const Row unsure = parse_table(table("classify -m @reads-v1 in.fa")).back();
  EXPECT_EQ(unsure.at("label"), "unclassified");
  EXPECT_EQ(unsure.at("reason"), "low_confidence");
  EXPECT_EQ(unsure.at("best_label"), rows.back().at("label"));
}

TEST_F(Inference, ScoreCountsOnlyBasesAndGivesTheFirstAQuarter) {
  const std::string text = table("score in.fa");
  EXPECT_THAT(text, StartsWith("id\tlength\tscored_bases\tlog_likelihood\tbits_per_base\treason\n"));
  EXPECT_THAT(text, HasSubstr("\ngap\t3\t0\tNA\tNA\tall_n\nlong\t1300\t1296\t"));
  EXPECT_THAT(text, HasSubstr("\none\t1\t1\t-1.386294\t2.000000\tNA\n"));
}

TEST_F(Inference, AWindowIsLikeARecordOfItsOwn) {
  const auto windows = parse_table(table("embed in.fa --window 1k"));
  ASSERT_EQ(windows.size(), 6);
  EXPECT_EQ(windows[4].at("start") + '-' + windows[4].at("end"), "1000-1300");
  write("end.fa", ">end\n" + long_.substr(1000));
  const Row alone = parse_table(table("embed end.fa")).at(0);
  for (const char* column : {"e0", "e64", "e127"})
    EXPECT_NEAR(std::stod(windows[4].at(column)), std::stod(alone.at(column)), 1e-4);
  EXPECT_EQ(windows[1].at("e0"), "NA");
  EXPECT_EQ(parse_table(table("classify end.fa --window 200")).at(1).at("end"), "300");
}

TEST_F(Inference, ResultsDoNotDependOnBatchThreadsOrLocale) {
  // A locale that is not installed would change nothing for any program.
  const std::string german = "env LOCPATH=$PWD LC_ALL=de_DE.UTF-8 ";
  ASSERT_EQ(succeed("localedef -i de_DE -f UTF-8 ./de_DE.UTF-8; " + german + "printf %.1f 1"), "1,0");
  for (const std::string command : {"classify --probabilities", "embed", "score", "score --context 0"}) {
    SCOPED_TRACE(command);
    expect_same_table(
        succeed(fmt::format("{}dnamamba {} in.fa --precision fp32 -t 1 --batch-tokens 97", german, command)),
        table(command + " in.fa"), 1e-4);
  }
}

TEST_F(Inference, BothStrandsGiveOneAnswer) {
  write("forward.fa", ">r\n" + long_);
  write("reverse.fa", ">r\n" + reverse_complement(long_));
  for (const std::string command : {"classify --probabilities", "embed --pool last", "score"}) {
    expect_same_table(table(command + " forward.fa --context 301"), table(command + " reverse.fa --context 301"), 1e-4);
  }
  EXPECT_NE(table("score --strand forward forward.fa"), table("score --strand forward reverse.fa"));
}

TEST_F(Inference, APairGetsOneCall) {
  write("1.fa", ">p/1\n" + long_.substr(0, 100) + '\n');
  write("2.fa", ">p/2\n" + long_.substr(100, 100) + '\n');
  write("joined.fa", ">p\n" + long_.substr(0, 200));
  const std::string classify = "classify -m @reads-v1 --probabilities ",
                    paired = table(classify + "--paired 1.fa 2.fa");
  expect_same_table(paired, table(classify + "joined.fa --context 100"), 1e-4);
  EXPECT_EQ(table(classify + "--interleaved <(cat 1.fa 2.fa)"), paired);
}

TEST_F(Inference, AnEmptySampleWarnsAndWritesAHeader) {
  for (const std::string command : {"classify", "embed", "score"}) {
    const Run run = shell("dnamamba " + command + " --quiet -");
    EXPECT_EQ(run.code, 0);
    EXPECT_EQ(run.err, "warning: stdin holds no sequences\n");
    EXPECT_THAT(run.out, testing::MatchesRegex("id\t[^\n]*\n"));
  }
}

TEST_F(Inference, NeedsAClassHeadToClassify) {
  expect_refusal("dnamamba classify -m @base-v1 in.fa", 1, "no class head");
}

TEST_F(Inference, TheBundledClassifierNamesTheExampleReads) {
  const auto rows =
      parse_table(succeed("env -u HOME dnamamba classify " + project_file("examples/reads.bam").string()));
  const std::map<std::string, std::string> lineages{
      {"human", "Eukaryota Metazoa Chordata Mammalia Primates Hominidae Homo sapiens"},
      {"fungi", "Eukaryota Fungi"},
      {"plasmodium", "Eukaryota Plasmodium falciparum"},
      {"bacteria", "Bacteria Pseudomonadota Gammaproteobacteria Enterobacterales Enterobacteriaceae Escherichia coli"}};
  int species = 0, wrong = 0;
  for (const Row& row : rows) {
    const std::string lineage = lineages.at(row.at("id").substr(0, row.at("id").find('_'))), label = row.at("label");
    if (label.find(' ') != std::string::npos && lineage.ends_with(label)) ++species;
    if (label != "unclassified" && lineage.find(label) == std::string::npos) ++wrong;
  }
  EXPECT_GT(species, std::ssize(rows) * 2 / 5);
  EXPECT_LT(wrong, std::ssize(rows) / 40);
}

TEST_F(Inference, TheBundledClassifierNamesNoArtefact) {
  write("junk.fa", ">tail\n" + std::string(150, 'G') + "\n>adapter\nAGATCGGAAGAGCACACGTCTGAACTCCAGTCAC\n>gap\n" +
                       std::string(150, 'N') + "\n>random\n" + random_dna(2000, 4));
  EXPECT_EQ(succeed("dnamamba classify junk.fa | cut -f 3,8 | xargs"),
            "label reason unclassified low_complexity unclassified adapter unclassified all_n unclassified no_match\n");
}

TEST_F(Inference, RealReadsGetTheSameCallsOnBothDevices) {
  const auto reads = outside_data("data/reads");
  if (reads.empty()) GTEST_SKIP() << "no real reads: set DNAMAMBA_TEST_DATA";
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const std::string classify = "classify --probabilities " + reads.string() + "/* --device ";
  expect_same_table(table(classify + "cuda"), table(classify + "cpu"), 1e-4);
}

TEST_F(Inference, ARealBamGivesTheCallsOfItsFastq) {
  const std::string bam = outside_data("data/reads/human_illumina_NA12878.bam");
  if (bam.empty()) GTEST_SKIP() << "no real reads: set DNAMAMBA_TEST_DATA";
  // Sorted, because `samtools collate` has its own order.
  succeed("samtools view -bs 0.3 " + bam + " > part.bam");
  expect_same_table(
      succeed("dnamamba classify part.bam --precision fp32 | sort"),
      succeed("samtools collate -O part.bam | samtools fastq -n | dnamamba classify - --precision fp32 | sort"), 1e-4);
}

}  // namespace
}  // namespace dnamamba::test
