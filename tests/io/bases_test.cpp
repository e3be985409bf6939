#include "tests/support/bases.hpp"

#include <algorithm>

#include "io/base/checksum.hpp"
#include "io/base/random.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

TEST(Bases, FoldCaseUAndIupacCodes) {
  EXPECT_EQ(letters_of(bases_of("acgtACGTuU nRYSWKMBDHV\tryswkmbdhv")), "ACGTACGTTT" + std::string(21, 'N'));
}

TEST(Bases, StopAtAnythingElse) {
  for (const char letter : std::string("EFILPQXZ*-.=0>@\0\xc3", 17)) {
    EXPECT_EQ(io::Bases().append("ACGTACGTACG" + std::string(1, letter) + "ACGTACGT"), 11) << letter;
  }
}

TEST(Bases, GiveBackAnyRangeOnEitherStrandHoweverTheyWereAppended) {
  for (int64_t seed = 0; seed < 200; ++seed) {
    io::Random random{seed};
    std::string dna;
    io::Bases bases;
    for (int part = 0; part < 12; ++part) {
      const int64_t length = random.below(70);
      const std::string more = random.below(3) == 0 ? std::string(length, 'N') : random_dna(length, seed + part);
      ASSERT_EQ(bases.append(more), std::string::npos);
      dna += more;
    }
    const int64_t start = random.below(bases.size()), length = random.below(bases.size() - start + 1);
    const io::Range range{start, start + length};
    const std::string expected = dna.substr(start, length);
    ASSERT_EQ(letters_of(bases, range), expected);
    ASSERT_EQ(letters_of(bases, range, io::Strand::reverse), reverse_complement(expected));
    ASSERT_EQ(bases.known_bases(range), length - std::count(expected.begin(), expected.end(), 'N'));
    std::string rebuilt(length, 'N');
    for (const io::Range stretch : bases.known_stretches(range)) {
      ASSERT_EQ(bases.known_bases(stretch), stretch.length());
      rebuilt.replace(stretch.start - start, stretch.length(), letters_of(bases, stretch));
    }
    ASSERT_EQ(rebuilt, expected);
  }
}

TEST(Bases, ALongRecordKeepsItsLettersAndItsChecksum) {
  const std::string text = random_dna(2500001, 1);
  io::Bases bases;
  for (size_t at = 0; at < text.size(); at += 61) std::ignore = bases.append(std::string_view(text).substr(at, 61));
  EXPECT_TRUE(bases.letters({0, bases.size()}, io::Strand::forward) == text);

  std::vector<uint64_t> words(text.size() / 32 + 1);
  for (size_t at = 0; at < text.size(); ++at)
    words[at / 32] |= std::string_view("ACGT").find(text[at]) << 2 * (at % 32);
  const int64_t size = bases.size();
  io::Checksum checksum;
  bases.add_to(checksum);
  EXPECT_EQ(checksum.finish(), io::Checksum().add_values<int64_t>({&size, 1}).add_values<uint64_t>(words).finish());
}

}  // namespace
}  // namespace dnamamba::test
