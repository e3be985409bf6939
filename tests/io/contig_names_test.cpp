#include "io/sequence/contig_names.hpp"

#include <gtest/gtest.h>

namespace dnamamba::test {
namespace {

TEST(ContigNames, MatchAcrossConventionsWhereThatIsUnambiguous) {
  io::ContigNames names;
  for (const char* name : {"chr1", "X", "chrM", "chrUn_KI270302v1", "2", "chr2"}) names.add(name);
  for (const auto& [theirs, ours] : {std::pair{"1", "chr1"},
                                     {"Chr1", "chr1"},
                                     {"NC_000001.11", "chr1"},
                                     {"chrX", "X"},
                                     {"NC_000023.11", "X"},
                                     {"MT", "chrM"},
                                     {"KI270302.1", "chrUn_KI270302v1"},
                                     {"2", "2"},
                                     {"chr2", "chr2"}})
    EXPECT_EQ(names.match(theirs), ours);
  for (const char* other : {"Chr2", "11", "chr", "", "KI270302.2"})
    EXPECT_EQ(names.match(other), std::nullopt) << other;
}

}  // namespace
}  // namespace dnamamba::test
