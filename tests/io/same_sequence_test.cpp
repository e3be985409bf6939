#include "io/sequence/same_sequence.hpp"

#include "io/base/random.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

bool are_same(const std::string& one, const std::string& other) {
  const io::Copies copies(genome_of({{"a", one}, {"b", other}}).contigs);
  return copies.near.size() == 1 || !copies.near[0].empty();
}

TEST(Copies, SurviveStrandsShiftsAndAFewEdits) {
  for (int64_t seed = 0; seed < 200; ++seed) {
    io::Random random{seed};
    const int64_t length = int64_t{48} << random.below(5);
    const std::string sequence = random_dna(length, seed);
    std::string edited = sequence, shifted = sequence.substr(length / 6) + random_dna(length / 6, -seed - 1);
    for (int64_t start = 0; start + 24 <= length; start += 24)
      edited.replace(std::min<int64_t>(start + random.below(20), std::ssize(edited)), random.below(2),
                     random_dna(random.below(2), start));
    for (const std::string& copy : {sequence, edited, shifted})
      EXPECT_TRUE(are_same(sequence, random.coin() ? copy : reverse_complement(copy))) << seed << ' ' << copy;
  }
}

TEST(Copies, AreNotWhatSharesOnlyAMotifAFrameOrGaps) {
  const std::string frame = random_dna(20, 1), gap(80, 'N');
  const auto around = [](const std::string& outer, const std::string& inner) { return outer + inner + outer; };
  for (int64_t seed = 2; seed < 200; seed += 2) {
    const std::string one = random_dna(40, seed), other = random_dna(40, seed + 1);
    EXPECT_FALSE(are_same(around(frame, one), around(frame, other))) << seed;
    EXPECT_FALSE(are_same(around(one, frame), around(other, frame))) << seed;
    EXPECT_FALSE(are_same(one + gap, other + gap)) << seed;
  }
  EXPECT_TRUE(are_same("AACG", "CGTT"));
  EXPECT_FALSE(are_same("AACGTACGTA", "AACGTACGTC"));
}

}  // namespace
}  // namespace dnamamba::test
