// Each puzzle's answers, worked out again from what it shows.
#include "experiments/puzzles.hpp"

#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using experiments::Symbols;

std::vector<int> wanted_answers(const Symbols& symbols) {
  std::vector<int> answers(symbols.wanted.begin(), symbols.wanted.end());
  std::erase(answers, Symbols::kAnything);
  return answers;
}

TEST(Puzzles, CopyingAndInductionAskForWhatWasShown) {
  for (int64_t seed = 0; seed < 200; ++seed) {
    io::Random random{seed};
    const Symbols copy = experiments::selective_copy(random, 32 + seed);
    std::vector<int> data(copy.shown.begin(), copy.shown.end() - 16);
    std::erase(data, 0);
    EXPECT_EQ(std::vector<int>(copy.wanted.end() - 16, copy.wanted.end()), data);
    EXPECT_EQ(std::ranges::count(copy.shown, 15), 16);

    const Symbols recall = experiments::induction(random, 3 + seed);
    EXPECT_EQ(std::ranges::count(recall.shown, 0), 2);
    EXPECT_THAT(wanted_answers(recall), testing::ElementsAre(*(std::ranges::find(recall.shown, 0) + 1)));

    const Symbols bits = experiments::last_answer_only(experiments::parity(random, 1 + seed));
    EXPECT_THAT(wanted_answers(bits), testing::ElementsAre(std::ranges::count(bits.shown, 1) % 2));
  }
}

using Sums = InFolder;

TEST_F(Sums, PythonGetsTheSameAnswers) {
  std::string program, expected;
  for (int64_t seed = 0; seed < 200; ++seed) {
    io::Random random{seed};
    for (const auto puzzle : {experiments::arithmetic, experiments::bracketed_arithmetic}) {
      const Symbols sum = experiments::last_answer_only(puzzle(random, 2 + seed));
      program += "print((";
      for (const io::Token symbol : sum.shown) program += "01234+-*() "[symbol];
      program += ") % 5)\n";
      expected += std::to_string(wanted_answers(sum).at(0)) + '\n';
    }
  }
  EXPECT_EQ(succeed("python3 " + write("sums.py", program)), expected);
}

}  // namespace
}  // namespace dnamamba::test
