#include <array>

#include "io/sources/fragment_reader.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using io::Pairing;
using testing::HasSubstr;

class Fragments : public InFolder {
 protected:
  // Each as "id:FIRST+SECOND ", or else the error.
  [[nodiscard]] std::string fragments(Pairing pairing, const std::vector<std::string>& texts) const {
    std::vector<std::string> paths;
    paths.reserve(texts.size());
    for (const std::string& text : texts) paths.push_back(write("file" + std::to_string(paths.size() + 1), text));
    std::string listed;
    const std::string error = error_of([&] {
      io::FragmentReader reader(pairing == Pairing::two_files
                                    ? std::vector<io::ReadFiles>{{paths[0], pairing, paths[1]}}
                                    : io::with_mate_files_joined(io::each_alone(paths, pairing)),
                                "");
      while (const auto fragment = reader.next()) {
        listed += fragment->first.id + ':' + letters_of(fragment->first.bases);
        listed += fragment->second ? '+' + letters_of(fragment->second->bases) + ' ' : " ";
      }
    });
    return error == "no error" ? listed : error;
  }

  // Reads with those headers, whose one base is A, C, G, T in turn.
  [[nodiscard]] static std::string reads(const std::vector<std::string>& headers, bool is_fastq = true) {
    std::string text;
    for (size_t i = 0; i < headers.size(); ++i)
      text += (is_fastq ? '@' : '>') + headers[i] + '\n' + "ACGT"[i % 4] + (is_fastq ? "\n+\nI\n" : "\n");
    return text;
  }
};

TEST_F(Fragments, FilesFollowEachOther) {
  EXPECT_EQ(fragments(Pairing::found, {">a\nA\n", "", "@a\nC\n+\nI\n"}), "a:A a:C ");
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

TEST_F(Fragments, AMatesNumberMayStandAnywhere) {
  for (const auto& [first, second, shared] :
       std::vector<std::array<std::string, 3>>{{"V3L1C001R001/1_ACGT", "V3L1C001R001/2_ACGT", "V3L1C001R001_ACGT"},
                                               {"SRR7.1.1", "SRR7.1.3", "SRR7.1"},
                                               {"x_R1_u", "x_R2_u", "x_u"},
                                               {"a/1_1", "a/2_2", "a"}})
    EXPECT_EQ(fragments(Pairing::two_files, {reads({first}), reads({second})}), shared + ":A+A ");
  EXPECT_EQ(fragments(Pairing::interleaved, {reads({"a/2", "a/1"})}), "a:C+A ");
  for (const auto& [first, second] : {std::pair{"SRR7.1", "SRR7.2"},
                                      {"ERR7.1.1", "ERR7.2.2"},
                                      {"r11", "r12"},
                                      {"r2", "r3"},
                                      {"M:1:1 1:N:0", "M:1:2 2:N:0"}})
    EXPECT_THAT(fragments(Pairing::two_files, {reads({first}), reads({second})}), HasSubstr("is not the mate"))
        << first;
}

TEST_F(Fragments, NeighboursAreJoinedOnlyIfTheyAreMates) {
  const auto found = [&](const std::vector<std::string>& headers, bool is_fastq = true) {
    return fragments(Pairing::found, {reads(headers, is_fastq)});
  };
  const auto are_all_single = testing::MatchesRegex("([^ +]+:[ACGT]+ )+");
  EXPECT_EQ(found({"a", "a", "lone", "b/1", "b/2", "c 1:N:0", "c 2:N:0"}), "a:A+C lone:G b:T+A c:C+G ");
  EXPECT_EQ(found({"a_1", "a_2", "b_1", "b_2", "c_1", "c_2"}), "a:A+C b:G+T c:A+C ");
  EXPECT_EQ(found({"z_2", "a_1", "a_2", "b_1", "b_2", "c_1", "c_2"}), "z_2:A a:C+G b:T+A c:C+G ");
  std::string split_long_reads;
  for (const char* name : {"a_1", "a_2", "b_1", "b_2", "c_1", "c_2"})
    split_long_reads +=
        std::string("@") + name + '\n' + std::string(1500, 'A') + "\n+\n" + std::string(1500, 'I') + '\n';
  EXPECT_THAT(fragments(Pairing::found, {split_long_reads}), are_all_single);
  EXPECT_EQ(found({"a/1", "a/2"}, false), "a:A+C ");
  for (const std::vector<std::string>& headers : std::vector<std::vector<std::string>>{{"r_1", "r_2", "r_3"},
                                                                                       {"SRR7.1", "SRR7.2"},
                                                                                       {"m/1/ccs", "m/2/ccs"},
                                                                                       {"a/1", "a/1"},
                                                                                       {"a 1:N", "a 1:N"},
                                                                                       {"r", "r", "r", "r"}})
    EXPECT_THAT(found(headers), are_all_single) << headers[0];
  EXPECT_EQ(found({"twice", "twice", "g.1", "g.2"}, false), "twice:A twice:C g.1:G g.2:T ");
}

TEST_F(Fragments, FilesOfMatesFindEachOther) {
  EXPECT_EQ(fragments(Pairing::found, {reads({"a/1"}), reads({"b 1:N"}), reads({"a/2"}), reads({"b 2:N"})}),
            "a:A+A b:A+A ");
  EXPECT_EQ(fragments(Pairing::found, {">SRR7.1\nA\n", ">SRR7.1\nC\n"}), "SRR7.1:A+C ");
  EXPECT_EQ(fragments(Pairing::found, {">M:1:F:1:7\nA\n", ">M:1:F:1:7\nC\n"}), "M:1:F:1:7:A+C ");
  const std::string one(30, 'A'), two(30, 'C');
  EXPECT_EQ(fragments(Pairing::found, {">a 1:N\nGG\n", ">a 1:N\n" + one, ">a 2:N\n" + two}),
            "a:GG a:" + one + '+' + two + ' ');
  EXPECT_EQ(fragments(Pairing::found, {">r1\nA\n", ">r1\nC\n", ">r2\nG\n"}), "r1:A r1:C r2:G ");
}

TEST_F(Fragments, FlaggedMatesAreJoinedWhereverTheyLie) {
  const auto record = [](const std::string& start, const std::string& end) {
    return start + "\t*\t0\t0\t*\t*\t0\t0\t" + end + '\n';
  };
  const std::string body = record("lone\t69", "T\t*") + record("a\t141", "A\t*") + record("a\t77", "T\t*\tRG:Z:other") +
                           record("b/1\t77", "G\t*") + record("a\t77", "C\t*") + record("b/2\t141", "G\t*");
  for (const std::string header : {"", "@HD\tVN:1.6\tSO:coordinate\n"})
    EXPECT_EQ(fragments(Pairing::found, {header + body}), "lone:T a:C+A a:T b:G+G ");
  EXPECT_EQ(fragments(Pairing::interleaved, {record("a\t141", "A\t*") + record("a\t77", "C\t*")}), "a:C+A ");
  EXPECT_EQ(fragments(Pairing::none, {body}), "lone:T a:A a:T b/1:G a:C b/2:G ");
}

}  // namespace
}  // namespace dnamamba::test
