#include "io/fragments.hpp"

#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using io::Pairing;
using testing::HasSubstr;

class Fragments : public InFolder {
 protected:
  [[nodiscard]] std::string fragments(Pairing pairing, const std::vector<std::string>& texts) const {
    std::vector<std::string> paths;
    paths.reserve(texts.size());
    for (const std::string& text : texts) paths.push_back(write("file" + std::to_string(paths.size() + 1), text));
    std::string listed;
    const std::string error = error_of([&] {
      io::FragmentReader reader(paths, pairing, "");
      while (const auto fragment = reader.next()) {
        listed += fragment->first.id + ':' + letters_of(fragment->first.bases);
        listed += fragment->second ? '+' + letters_of(fragment->second->bases) + ' ' : " ";
      }
    });
    return error == "no error" ? listed : error;
  }
};

TEST_F(Fragments, FilesFollowEachOther) {
  EXPECT_EQ(fragments(Pairing::flagged, {">a\nA\n", "", "@a\nC\n+\nI\n"}), "a:A a:C ");
}

TEST_F(Fragments, MatesShareTheirName) {
  EXPECT_EQ(fragments(Pairing::two_files, {">a/1\nA\n>b 1:N\nC\n>s.7.1\nA\n", ">a/2\nG\n>b 2:N\nT\n>s.7.2\nA\n"}),
            "a:A+G b:C+T s.7:A+A ");
  EXPECT_EQ(fragments(Pairing::interleaved, {">a/1\nA\n>a/2\nG\n"}), "a:A+G ");
}

TEST_F(Fragments, NamesAndCountsMustAgree) {
  EXPECT_THAT(fragments(Pairing::two_files, {">a\nA\n", ">b\nA\n"}),
              HasSubstr("record 1 (b) is not the mate of record 1 (a)"));
  EXPECT_THAT(fragments(Pairing::two_files, {">a\nA\n>b\nA\n", ">a\nA\n"}), HasSubstr("file2 ends after 1 record"));
  EXPECT_THAT(fragments(Pairing::two_files, {"", ">a\nA\n"}), HasSubstr("file1 ends after 0 records"));
  EXPECT_THAT(fragments(Pairing::interleaved, {">a\nA\n>a\nA\n>b\nA\n"}), HasSubstr("record 3 (b) has no mate"));
}

TEST_F(Fragments, FlaggedMatesAreJoinedUnlessSortedByCoordinate) {
  const std::string rest = "\t*\t0\t0\t*\t*\t0\t0\t";
  const std::string body =
      "lone\t69" + rest + "T\t*\na\t141" + rest + "A\t*\na\t77" + rest + "C\t*\nend\t69" + rest + "G\t*\n";
  EXPECT_EQ(fragments(Pairing::flagged, {body}), "lone:T a:A+C end:G ");
  EXPECT_EQ(fragments(Pairing::flagged, {"@HD\tVN:1.6\tSO:coordinate\n" + body}), "lone:T a:A a:C end:G ");
  EXPECT_EQ(fragments(Pairing::none, {body}), "lone:T a:A a:C end:G ");
}

}  // namespace
}  // namespace dnamamba::test
