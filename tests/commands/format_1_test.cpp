// tests/format-1 holds what version 0.1 stored, and what it computed from that. Every later version must open it and
// give the same: never make these files again.
#include <fmt/format.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

class Format1 : public Workspace {
 protected:
  void SetUp() override { succeed("cp -r " + project_file("tests/format-1").string() + "/* ."); }

  void expect_stored_output(const std::string& model, const std::string& command) const {
    SCOPED_TRACE(model);
    expect_stored_columns(succeed(fmt::format("dnamamba {} -m {} reads.fa --precision fp32", command, model)),
                          read(model + ".tsv"));
  }
};

TEST_F(Format1, EveryMixerScoresAsItDid) {
  for (const char* model : {"mamba1", "hybrid", "mamba3", "gated-deltanet", "hyena", "h3", "s4d"})
    expect_stored_output(model, "score");
}

TEST_F(Format1, HeadsClassifyAsTheyDid) {
  expect_stored_output("taxa", "classify --probabilities");
  expect_stored_output("aligned-regression", "classify");
}

TEST_F(Format1, AnUnfinishedRunGoesOn) {
  succeed(
      "dnamamba pretrain genome.fa -o unfinished --layers 1 --width 8 --length 64 --batch-tokens 512 --tokens 4Ki "
      "--precision fp32 --resume");
  EXPECT_THAT(read(".err"), testing::HasSubstr("resuming from"));
  expect_stored_output("unfinished", "score");
}

// A new run would hold out other rows of this table.
TEST_F(Format1, AnUnfinishedRunOnATableKeepsItsSplit) {
  const std::string resume =
      "dnamamba finetune --table rows.csv --from-scratch --layers 1 --width 8 --states 16 --epochs 2 "
      "--precision fp32 -o unfinished-table --resume";
  succeed(resume);
  EXPECT_THAT(read(".err"), testing::HasSubstr("keeping the split"));
  expect_stored_output("unfinished-table", "classify --probabilities");
  succeed(resume);
}

}  // namespace
}  // namespace dnamamba::test
