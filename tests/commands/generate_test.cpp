#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Generate : public Workspace {
 protected:
  struct Records {
    std::vector<std::string> names, bases;
  };

  Records generate(const std::string& arguments) const {  // NOLINT(modernize-use-nodiscard)
    Records records;
    const std::string text = succeed("dnamamba generate --precision fp32 " + arguments);
    for (const std::string_view line : io::split_fields(text, "\n")) {
      if (line.starts_with('>')) {
        records.names.emplace_back(line.substr(1));
        records.bases.emplace_back();
      } else {
        EXPECT_THAT(std::string(line), testing::MatchesRegex("[ACGT]{1,60}"));
        records.bases.back() += line;
      }
    }
    return records;
  }
};

TEST_F(Generate, WritesEachPromptsSequencesInOrder) {
  write("prompts.fa", ">first one\nACGTNNacgt\n>single\nT\n>empty\n");
  const Records records = generate("prompts.fa --length 70 -n 2");
  EXPECT_THAT(records.names, ElementsAre("first_1", "first_2", "single_1", "single_2", "empty_1", "empty_2"));
  EXPECT_THAT(records.bases, testing::Each(testing::SizeIs(70)));
  EXPECT_NE(records.bases[0], records.bases[1]);
  EXPECT_EQ(generate("--prompt 'acgu nnACGT' --length 70").bases[0], records.bases[0]);
  EXPECT_THAT(shell("dnamamba generate prompts.fa --length 1").err, HasSubstr("1 prompt had no bases"));
  EXPECT_THAT(generate("--length 1").names, ElementsAre("sample_1"));
}

TEST_F(Generate, ASequenceDependsOnTheSeedAndNotOnTheOthers) {
  const Records few = generate("--length 40 -n 2 --seed 5"), many = generate("--length 50 -n 19 --seed 5 -t 1");
  EXPECT_EQ(few.bases[1], many.bases[1].substr(0, 40));
  EXPECT_EQ(many.bases[18], generate("--length 50 -n 19 --seed 5").bases[18]);
  EXPECT_NE(few.bases[1], generate("--length 40 -n 2 --seed 6").bases[1]);
}

TEST_F(Generate, TheLikeliestBasesContinueARepeat) {
  std::string repeat;
  for (int i = 0; i < 20; ++i) repeat += "GAT";
  for (const char* options : {"--temperature 0", "--top-k 1 --temperature 9"})
    EXPECT_EQ(generate("--length 12 --prompt " + repeat + "G " + options).bases[0], "ATGATGATGATG") << options;
}

TEST_F(Generate, OnlyTheContextOfAPromptIsRead) {
  const std::string end = random_dna(20, 1), options = " --length 60 --context 20 --temperature 0.5";
  const std::string command = "--prompt " + std::string(5000, 'A') + end + options;
  EXPECT_EQ(generate(command).bases[0], generate("--prompt " + end + options).bases[0]);
  EXPECT_THAT(shell("dnamamba generate " + command).err, HasSubstr("only the last 20 bases of 1 prompt"));
}

TEST_F(Generate, EveryMixerGeneratesWhatItLearnt) {
  for (const std::string shape : {"--mixer mamba1", "--mixer mamba2 --mlp 32 --attention-every 2",
                                  "--mixer mamba3 --mimo-rank 2", "--mixer gated-deltanet"}) {
    succeed(
        "rm -rf m; dnamamba pretrain at.fa -o m --layers 2 --width 32 --length 64 --batch-tokens 256 --tokens 12k " +
        shape);
    const std::string bases = generate("gc.fa -m m --length 600 --context 5000").bases[0];
    EXPECT_GT(std::ranges::count(bases, 'A') + std::ranges::count(bases, 'T'), 400) << shape;
  }
}

TEST_F(Generate, RefusesBadRequests) {
  expect_refusal("dnamamba generate --prompt ACGT at.fa", 2, "not both");
  expect_refusal("dnamamba generate --prompt gc.fa", 2, "file of prompts");
  expect_refusal("dnamamba generate --length 0", 2, "above 0");
  expect_refusal("dnamamba generate --length 1G", 2, "at most 256Mi");
  expect_refusal("dnamamba generate --temperature -1", 2, "--temperature");
  expect_refusal("dnamamba generate --top-k 0", 2, "above 0");
  expect_refusal("dnamamba generate GATTACA", 1, "GATTACA: cannot read it");
  expect_refusal("dnamamba generate at.fa -o at.fa", 1, "would overwrite the input at.fa");
}

}  // namespace
}  // namespace dnamamba::test
