#include "io/sequence/copy_hints.hpp"

#include "io/base/checksum.hpp"
#include "io/base/random.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

std::vector<io::CopyHints> hints_for(const std::string& dna) { return io::find_copy_hints(tokens_of(dna)); }

// What the best copy expects after each base, or a dot.
std::string expected_letters(const std::string& dna) {
  std::string letters;
  for (const io::CopyHints& hints : hints_for(dna)) letters += hints[0] == 0 ? '.' : "ACGT"[io::base_of(hints[0])];
  return letters;
}

// Repeats on both strands, hairpins, tandem repeats, mutations and gaps.
std::string repetitive_dna(int64_t length, int64_t seed) {
  io::Random random{seed};
  std::string dna = random_dna(40, seed);
  while (std::ssize(dna) < length) {
    // A statement of its own, as compilers evaluate a call's arguments in different orders.
    const int64_t copied = 1 + random.below(60);
    const std::string copy = dna.substr(dna.size() - 1 - random.below(std::ssize(dna)), copied);
    dna += random.coin() ? copy : reverse_complement(copy);
    dna += "ACGTN"[random.below(5)];
    if (random.below(8) == 0) dna += reverse_complement(dna.substr(dna.size() - 20));
  }
  return dna.substr(0, length);
}

TEST(CopyHints, FollowACopyOnEitherStrandFromItsTwelfthBase) {
  const std::string unit = random_dna(80, 1);
  for (const std::string& copy : {unit, reverse_complement(unit)}) {
    const std::string letters = expected_letters(std::string(unit).append(40, 'N').append(copy));
    EXPECT_EQ(letters, std::string(131, '.') + copy.substr(12) + '.');
  }
}

TEST(CopyHints, GoOnThroughAMismatchAtALowerGrade) {
  const std::string unit = random_dna(120, 2);
  std::string copy = unit;
  copy[60] = copy[60] == 'A' ? 'C' : 'A';
  const std::string dna = unit + std::string(40, 'N') + copy;
  EXPECT_EQ(expected_letters(dna).substr(160 + 11, 108), unit.substr(12));
  const auto grade_at = [hints = hints_for(dna)](size_t base) { return io::grade_of(hints[160 + base][0]); };
  EXPECT_EQ(grade_at(59), 0);
  EXPECT_EQ(grade_at(60), 5);
  EXPECT_EQ(grade_at(68), 4);
  EXPECT_EQ(grade_at(92), 0);
}

// Otherwise a likelihood would be of bases that the model had been told.
TEST(CopyHints, NeverDependOnLaterBases) {
  for (int64_t seed = 0; seed < 20; ++seed) {
    const std::string dna = repetitive_dna(300, seed);
    const std::vector<io::CopyHints> whole = hints_for(dna);
    ASSERT_TRUE(std::ranges::any_of(whole, [](const io::CopyHints& hints) { return hints[1] != 0; }));
    for (size_t length = 1; length < dna.size(); ++length)
      ASSERT_EQ(hints_for(dna.substr(0, length)).back(), whole[length - 1]) << seed << ", " << length;
  }
}

TEST(CopyHints, AreThoseThatStoredModelsLearntFrom) {
  const std::vector<io::CopyHints> hints = hints_for(repetitive_dna(50000, 1));
  EXPECT_EQ(io::Checksum().add_values<io::CopyHints>(hints).finish(), "1c4d73aac5d0d392af4c527abf888c1c");
}

}  // namespace
}  // namespace dnamamba::test
