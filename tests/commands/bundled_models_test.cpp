// tests/bundled holds what each bundled model gave when it was added, on a CPU in fp32. A released name never
// changes its weights, so every later version must give the same: never make these files again.
#include <fmt/format.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

class BundledModels : public InFolder {
 protected:
  void SetUp() override { succeed("cp " + project_file("tests/bundled").string() + "/* ."); }

  [[nodiscard]] std::string run(const std::string& arguments, const std::string& filter = "cat") const {
    return succeed(fmt::format("dnamamba {} sequences.fa --precision fp32 | {}", arguments, filter));
  }
};

TEST_F(BundledModels, ReadsV1GivesWhatItDid) {
  const std::string classify = "classify -m @reads-v1 --probabilities";
  expect_stored_columns(run(classify), read("reads-v1-classify.tsv"));
  expect_stored_columns(run(classify + " --strand forward"), read("reads-v1-classify-forward.tsv"));
  expect_stored_columns(run("embed -m @reads-v1"), read("reads-v1-embed.tsv"));
}

TEST_F(BundledModels, BaseV1GivesWhatItDid) {
  expect_stored_columns(run("embed -m @base-v1"), read("base-v1-embed.tsv"));
  expect_stored_columns(run("score -m @base-v1 --track track --bin 100"), read("base-v1-score.tsv"));
  // The track has four decimals, and a variant's score is a difference of long sums.
  // The record `long` is left out, as its stored track is of pieces that do not overlap.
  expect_same_table(succeed("grep -v ^long track"), succeed("grep -v ^long base-v1-track.tsv"), 2e-4);
  expect_same_table(run("score -m @base-v1 --variants variants.vcf", R"(grep -v '^#' | cut -f8 | tr '=;,' '\t')"),
                    read("base-v1-variants.tsv"), 1e-3);
  EXPECT_EQ(run("generate -m @base-v1 --temperature 0 --length 12"), read("base-v1-generate.fa"));
}

TEST_F(BundledModels, BaseV2AndContigsV1GiveWhatTheyDid) {
  expect_stored_columns(run("embed -m @base-v2"), read("base-v2-embed.tsv"));
  expect_stored_columns(run("score -m @base-v2"), read("base-v2-score.tsv"));
  expect_stored_columns(run("embed -m @contigs-v1"), read("contigs-v1-embed.tsv"));
}

}  // namespace
}  // namespace dnamamba::test
