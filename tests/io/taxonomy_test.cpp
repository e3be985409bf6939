#include "io/sequence/taxonomy.hpp"

#include "tests/support/files.hpp"
#include "tests/support/taxonomy.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

TEST(Taxonomy, SumsUpTheTree) {
  const io::Taxonomy taxonomy = small_taxonomy();
  const std::vector<int> sums = taxonomy.clade_sums<int>({0, 1, 10, 100, 1000, 0, 0});
  EXPECT_EQ(sums[*taxonomy.find("Mammalia")], 11);
  EXPECT_EQ(sums[*taxonomy.find("Eukaryota")], 111);
  EXPECT_EQ(sums[io::Taxonomy::kRoot], 1111);
  EXPECT_TRUE(taxonomy.contains(*taxonomy.find("Eukaryota"), *taxonomy.find("mouse")));
  EXPECT_FALSE(taxonomy.contains(*taxonomy.find("mouse"), *taxonomy.find("Eukaryota")));
}

TEST(Taxonomy, ADomainIsAChildOfTheRoot) {
  const io::Taxonomy taxonomy = small_taxonomy();
  for (const char* name : {"mouse", "Mammalia", "Eukaryota"})
    EXPECT_EQ(taxonomy.domain_of(*taxonomy.find(name)), taxonomy.find("Eukaryota")) << name;
  EXPECT_EQ(taxonomy.domain_of(*taxonomy.find("phage")), taxonomy.find("phage"));
  EXPECT_EQ(taxonomy.domain_of(io::Taxonomy::kRoot), io::Taxonomy::kRoot);
}

TEST(Taxonomy, FindsByNameNumberOrAnotherCase) {
  const io::Taxonomy taxonomy = small_taxonomy();
  for (const char* text : {"human", "9606", "HUMAN"}) EXPECT_EQ(taxonomy.find(text), 1) << text;
  EXPECT_EQ(taxonomy.find("2000000004"), taxonomy.find("phage"));
  for (const char* text : {"cow", "root", "0", ""}) EXPECT_EQ(taxonomy.find(text), std::nullopt) << text;
  EXPECT_EQ(io::Taxonomy({"ab", "AB"}, {}).find("Ab"), std::nullopt);
}

TEST(Taxonomy, RefusesWhatIsNoTreeOfClasses) {
  const auto error = [](const std::vector<io::Taxon>& taxa) {
    return error_of([&] { return io::Taxonomy({"a", "b"}, taxa); });
  };
  EXPECT_THAT(error({{"a", "x"}, {"x", "y"}, {"y", "x"}}), HasSubstr("circle"));
  EXPECT_THAT(error({{"a", "b"}}), HasSubstr("'b' has genomes and is the parent of 'a'"));
  EXPECT_THAT(error({{"x"}}), HasSubstr("'x' has no file and is the parent of nothing"));
  EXPECT_THAT(error({{"a", "", 7}, {"b", "", 7}}), HasSubstr("both have taxid 7"));
  EXPECT_THAT(error({{"a", "", 1}}), HasSubstr("must be from 2"));
}

}  // namespace
}  // namespace dnamamba::test
