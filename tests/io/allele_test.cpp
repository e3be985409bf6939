#include "io/sequence/allele.hpp"

#include "io/base/random.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

TEST(NormalForm, IsTrimmedLeftAlignedAndAnchored) {
  const io::Bases contig = bases_of("AAGCACACAT");
  EXPECT_EQ(io::normal_form(contig, {{6, 9}, "A"}), (io::Allele{{2, 5}, "G"}));
  EXPECT_EQ(io::normal_form(contig, {{7, 8}, "CAC"}), (io::Allele{{2, 3}, "GCA"}));
  EXPECT_EQ(io::normal_form(contig, {{1, 5}, "AGTA"}), (io::Allele{{3, 4}, "T"}));
  EXPECT_EQ(io::normal_form(contig, {{1, 3}, "G"}), (io::Allele{{0, 2}, "A"}));
}

// Every way of writing the edit from one sequence to another, in sequence that is full of repeats.
TEST(NormalForm, IsTheSameForEverySpellingOfAnEdit) {
  for (int64_t seed = 0; seed < 300; ++seed) {
    io::Random random{seed};
    const std::string before = random_dna(12, seed, 0.1);
    const std::string after =
        std::string(before).replace(random.below(12), random.below(4), random_dna(random.below(4), -seed - 1, 0.1));
    if (before == after) continue;
    const io::Bases contig = bases_of(before);
    const io::Allele normal = io::normal_form(contig, {{0, 12}, after});
    ASSERT_EQ(std::string(before).replace(normal.site.start, normal.site.length(), normal.letters), after);
    const int64_t shorter = std::min(std::ssize(before), std::ssize(after));
    for (int64_t kept = 0; kept < shorter && after.starts_with(before.substr(0, kept)); ++kept) {
      for (int64_t tail = 0; kept + tail < shorter && after.ends_with(before.substr(12 - tail)); ++tail)
        ASSERT_EQ(io::normal_form(contig, {{kept, 12 - tail}, after.substr(kept, after.size() - kept - tail)}), normal);
    }
  }
}

}  // namespace
}  // namespace dnamamba::test
