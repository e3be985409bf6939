#include "io/sequence/read_errors.hpp"

#include <numeric>

#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using io::ReadErrors;

// To the nearest prefix of the genome, as insertions push a read's end off.
size_t edit_distance(const std::string& read, const std::string& genome) {
  std::vector<size_t> row(genome.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : read) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == genome[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return *std::min_element(row.begin(), row.end());
}

double error_rate(ReadErrors errors) {
  constexpr int64_t kReads = 600, kLength = 100;
  size_t edits = 0;
  for (int64_t seed = 0; seed < kReads; ++seed) {
    io::Random random{seed, 1};
    const std::string dna = random_dna(kLength, seed);
    const io::Bases read = io::simulate_read(bases_of(dna), {0, kLength}, io::Strand::reverse, errors, random);
    EXPECT_LE(read.size(), kLength);
    edits += edit_distance(letters_of(read), reverse_complement(dna));
  }
  return static_cast<double>(edits) / (kReads * kLength);
}

TEST(ReadErrors, HaveTheDocumentedMeanRates) {
  EXPECT_EQ(error_rate(ReadErrors::none), 0);
  EXPECT_NEAR(error_rate(ReadErrors::illumina), 0.0063, 0.0012);
  EXPECT_NEAR(error_rate(ReadErrors::ont), 0.049, 0.006);
  EXPECT_NEAR(error_rate(ReadErrors::hifi), 0.0048, 0.0012);
  EXPECT_NEAR(error_rate(ReadErrors::mixed), 0.015, 0.004);
}

TEST(ReadErrors, AlwaysLeaveABase) {
  const io::Bases genome = bases_of("NAN");
  for (int64_t seed = 0; seed < 3000; ++seed) {
    io::Random random{seed};
    const io::Bases read = io::simulate_read(genome, {0, 3}, io::Strand::forward, ReadErrors::ont, random);
    ASSERT_GT(read.known_bases({0, read.size()}), 0);
  }
}

}  // namespace
}  // namespace dnamamba::test
