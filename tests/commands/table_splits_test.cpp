// What a table holds out, and what its figures may then claim.
#include <fmt/format.h>

#include <set>

#include "io/base/random.hpp"
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class TableSplits : public Workspace {
 protected:
  // Returns the log.
  [[nodiscard]] std::string train(const std::string& table, const std::string& more = "--epochs 0.1") const {
    write("t.csv", table);
    const Run run =
        shell("rm -rf m; dnamamba finetune --table t.csv --from-scratch --layers 1 --width 32 -o m " + more);
    EXPECT_EQ(run.code, 0) << run.err;
    return run.err;
  }

  // The numbers of that part's rows, counted from 0.
  [[nodiscard]] std::set<int> rows_of(const std::string& part) const {
    std::set<int> rows;
    const std::string numbers = succeed("awk '$4 == \"" + part + "\" { print $1 - 1 }' m/split.bed");
    for (const std::string_view number : io::split_fields(numbers, "\n")) rows.insert(std::stoi(std::string(number)));
    return rows;
  }
};

TEST_F(TableSplits, CopiesStayInOnePartSoRandomLabelsAreNotLearnt) {
  std::string table = "sequence,label\n";
  for (int family = 0; family < 120; ++family) {
    const std::string sequence = random_dna(30, family);
    const std::string edited = std::string(sequence).replace(family % 30, 1, sequence[family % 30] == 'A' ? "C" : "A");
    for (const std::string& row : {sequence, reverse_complement(sequence), edited})
      table += fmt::format("{},{}\n", row, io::Random{family, 7}.below(2));
  }
  const std::string log = train(table, "--kmers --strand both --epochs 12");
  const std::set<int> valid = rows_of("valid");
  EXPECT_NEAR(valid.size(), 36, 3);
  for (const int row : valid) EXPECT_TRUE(valid.contains(row / 3 * 3 + (row + 1) % 3)) << row;
  EXPECT_THAT(log, HasSubstr("has learnt nothing"));
  EXPECT_THAT(read("m/validation.tsv"), Not(testing::ContainsRegex("precision\t.\t[0-9]")));
  EXPECT_THAT(shell("dnamamba classify -m m t.csv").err, HasSubstr("no better than chance"));
}

TEST_F(TableSplits, SlidingWindowsAreHeldOutAtTheEndsOfTheirChain) {
  const std::string sequence = random_dna(3100, 1);
  std::string table = "sequence,label\n";
  for (size_t row = 0; row < 300; ++row) table += fmt::format("{},{}\n", sequence.substr(10 * row, 60), row % 2);
  EXPECT_THAT(train(table), Not(HasSubstr("also trained on")));
  const std::set<int> valid = rows_of("valid"), trained = rows_of("train");
  EXPECT_GT(valid.size(), 15);
  for (const int row : valid) EXPECT_EQ(trained.lower_bound(row - 3), trained.upper_bound(row + 3)) << row;
}

TEST_F(TableSplits, AMutationalScanIsSplitAndSaysWhatThatMeasures) {
  std::string table = "sequence,label\n";
  for (int row = 0; row < 100; ++row) table += fmt::format("{},{}\n", random_dna(100, 1).insert(row, "GT"), row % 2);
  EXPECT_THAT(train(table), HasSubstr("a near copy is also trained on"));
  EXPECT_NEAR(rows_of("valid").size(), 10, 2);
}

TEST_F(TableSplits, IntervalsAreValidatedOnWholeAutosomes) {
  std::vector<std::string> names{"X", "Y", "M", "Un_1"}, of_row;
  for (int number = 1; number <= 22; ++number) names.push_back(std::to_string(number));
  std::string genome, table = "chrom,start,end,label\n";
  for (size_t contig = 0; contig < names.size(); ++contig) {
    genome += fmt::format(">chr{}\n{}\n", names[contig], random_dna(1200, static_cast<int64_t>(contig)));
    for (size_t row = 0; row < 30 - contig; ++row, of_row.push_back(names[contig]))
      table += fmt::format("{},{},{},{}\n", names[contig], 40 * row, 40 * row + 40, row % 2);
  }
  write("g.fa", genome);
  std::ignore = train(table, "--epochs 0.1 --reference g.fa");
  std::set<std::string> held_out;
  for (const int row : rows_of("valid")) held_out.insert(of_row[row]);
  EXPECT_THAT(held_out, testing::Each(testing::MatchesRegex("[0-9]+")));
  for (const int row : rows_of("train")) EXPECT_FALSE(held_out.contains(of_row[row]));
  EXPECT_NEAR(rows_of("valid").size(), of_row.size() / 10.0, 13) << "within half a contig";
}

TEST_F(TableSplits, EvaluateSaysHowMuchWasTrainedOn) {
  std::string table = "sequence,label,split\n", resaved = "label;sequence\n";
  for (int row = 0; row < 40; ++row) {
    table += fmt::format("{},{},{}\n", random_dna(40, row), row % 2, row < 30 ? "train" : "valid");
    if (row >= 20) resaved += fmt::format("{};{}\n", row % 2, reverse_complement(random_dna(40, row)));
  }
  std::ignore = train(table);
  write("resaved.csv", resaved);
  const Run run = shell("dnamamba evaluate -m m --table resaved.csv");
  EXPECT_THAT(run.out, HasSubstr("trained_on\tNA\t0.500000\t20\n"));
  EXPECT_THAT(run.err, HasSubstr("was trained on 50% of this data"));
  EXPECT_EQ(succeed("dnamamba evaluate -m m --table t.csv"), succeed("dnamamba evaluate -m m --split valid"));
  EXPECT_THAT(succeed(pretrain("--tokens 4k -o base; dnamamba evaluate -m base at.fa")),
              HasSubstr("trained_on\tNA\t0.9"));
  EXPECT_THAT(succeed("dnamamba evaluate -m base gc.fa"), Not(HasSubstr("trained_on")));
  EXPECT_THAT(succeed("sed '1s/.*/>renamed/' at.fa | dnamamba evaluate -m base -"), HasSubstr("trained_on"));
  std::string edited = "sequence,label\n";
  for (int row = 0; row < 30; ++row) edited += fmt::format("{}A,{}\n", random_dna(40, row), row % 2);
  write("edited.csv", edited);
  EXPECT_THAT(succeed("dnamamba evaluate -m m --table edited.csv"), HasSubstr("trained_on\tNA\t0.9"));
}

TEST_F(TableSplits, AHeldOutGenomeThatCopiesAnotherIsLeftOut) {
  const std::string genome = random_dna(4000, 1);
  write("a.fa", ">a\n" + genome);
  write("b.fa", ">b\n" + random_dna(4000, 2));
  write("c.fa", ">c\n" + reverse_complement(genome));
  const std::string run =
      "dnamamba finetune --from-scratch --layers 1 --width 16 --length 64 --tokens 1k --class y=gc.fa --class x=a.fa ";
  EXPECT_THAT(shell(run + "--class x=b.fa --class x=c.fa -o m").err,
              HasSubstr("left out 800 bp of held-out sequence of 'x'"));
  EXPECT_EQ(succeed("grep valid m/split.bed | cut -f 5 | sort -u"), "b.fa\ngc.fa\n");
  EXPECT_THAT(shell(run + "--valid x=c.fa --valid y=at.fa -o n").err, HasSubstr("is also trained on"));
}

TEST_F(TableSplits, ANamedContigIsHeldOutInEverySpelling) {
  write("ucsc.fa", ">chr1\n" + random_dna(900, 1) + "\n>chr8\n" + random_dna(900, 2));
  write("ensembl.fa", ">1\n" + random_dna(900, 3) + "\n>8\n" + random_dna(900, 4));
  succeed(
      "dnamamba pretrain ucsc.fa ensembl.fa --test-contigs chr8 --layers 1 --width 16 --length 64 --tokens 1k -o m");
  EXPECT_EQ(succeed("grep test m/split.bed | cut -f 1"), "chr8\n8\n");
  std::string table = "chrom,start,end,label\n8,0,40,0\nchr8,40,80,1\n";
  for (int row = 0; row < 20; ++row) table += fmt::format("chr1,{},{},{}\n", 40 * row, 40 * row + 40, row % 2);
  std::ignore = train(table, "--epochs 0.1 --reference ucsc.fa --test-contigs chr8");
  EXPECT_THAT(rows_of("test"), testing::ElementsAre(0, 1));
}

}  // namespace
}  // namespace dnamamba::test
