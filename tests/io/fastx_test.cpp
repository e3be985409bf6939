#include "io/base/line_reader.hpp"
#include "tests/io/records.hpp"

namespace dnamamba::test {
namespace {

using Fastx = ReadingRecords;
using testing::AllOf;
using testing::HasSubstr;

TEST_F(Fastx, FastaIsTheSameHoweverItWasSaved) {
  for (const char* text : {">a\nACGTN\n>b/1\nTTG\n", ">a\r\nACGTN\r\n>b/1\r\nTTG\r\n", ">a\rACGTN\r>b/1\rTTG\r",
                           "\xef\xbb\xbf>a\nACGTN\n\xef\xbb\xbf>b/1\nTTG", "\n \n>a\n\nA\nCGT\n\t\nN\n\n>b/1\nTTG\n\n",
                           ">a some > text\nac gu r\n> b/1\tmore\nUUG \n"}) {
    EXPECT_EQ(records_in(text), (Records{"a:ACGTN", "b/1:TTG"})) << text;
  }
}

TEST_F(Fastx, FastqIsTheSameHoweverItWasSaved) {
  for (const char* text : {"@a\nACGT\n+\nIIII\n@b\n\n+\n\n@c\nGG\n+\nII\n",
                           "@a x\r\nACGT\r\n+a x\r\n@III\r\n@b\r\n+\r\n@c\r\nGG\r\n+\r\n+I",
                           "\xef\xbb\xbf\n@a\nAC\ngu\n+\n@I\n@I \n\n@b\n\n+\n\n@c\nGG\n+\n>>\n\n"}) {
    EXPECT_EQ(records_in(text), (Records{"a:ACGT", "b:", "c:GG"})) << text;
  }
}

TEST_F(Fastx, KeepsEmptyRecordsDuplicatesAndLongNames) {
  const std::string name(5000, 'n');
  EXPECT_EQ(records_in(">e\n>" + name + "\nA\n>e\nNN\n>z"), (Records{"e:", name + ":A", "e:NN", "z:"}));
  EXPECT_EQ(records_in(""), Records{});
}

TEST_F(Fastx, LinesMayBeLongerThanTheBuffer) {
  for (const int64_t extra : {-4, -3, -1, 0, 1, 1 << 20}) {
    const std::string dna = random_dna(int64_t{io::LineReader::kPartBytes} + extra, extra);
    const Records expected{"a:" + dna, "b:C"};
    EXPECT_TRUE(records_in(">a\r\n" + dna + "\r\n>b\r\nC") == expected) << extra;
    EXPECT_TRUE(records_in("@a\n" + dna + "\n+\n" + std::string(dna.size(), '@') + "\n@b\nC\n+\nI") == expected)
        << extra;
  }
  EXPECT_THAT(error_in('>' + std::string(io::LineReader::kPartBytes, 'n') + "\nA"),
              HasSubstr("line 1: the line is longer"));
}

TEST_F(Fastx, NamesTheCharacterAndLineOfWhatIsNoBase) {
  EXPECT_THAT(error_in(">p\r\n\r\nMKVLE\r\n"), AllOf(HasSubstr("input: line 3: 'L'"), HasSubstr("protein")));
  EXPECT_THAT(error_in(">a\nAC-GT\n"), AllOf(HasSubstr("line 2: '-'"), HasSubstr("gaps")));
  EXPECT_THAT(error_in(">a\nACGT>b\nAC\n"), AllOf(HasSubstr("line 2: '>'"), HasSubstr("joined")));
  EXPECT_THAT(error_in("@a\n0123\n+\nIIII\n"), HasSubstr("line 2: '0'"));
}

TEST_F(Fastx, NamesTheBrokenFastqRecord) {
  for (const char* second :
       {"@b", "@b\nACGT", "@b\nACGT\n+\n", "@b\nACGT\n+\nIII", "@b\nACGT\n+\nIIIII\n",
        "@b\nACGT\n+\nIII\n@c\nA\n+\nI\n", "@b\nACGT\n+\nII\n@c\nA\n+\nI\n", "@b\nACGT\n@c\nA\n+\nI\n"}) {
    EXPECT_THAT(error_in("@a\nA\n+\nI\n" + std::string(second)), HasSubstr("record 2 (b)")) << second;
  }
}

class Compressed : public ReadingRecords {
 protected:
  void SetUp() override {
    write("one", ">a\n" + random_dna(700000, 1) + '\n');
    write("two", ">b\n" + random_dna(100, 2) + '\n');
    succeed("cat one two > plain");
  }
};

TEST_F(Compressed, IsToldByContentAndMayBeConcatenated) {
  for (const char* command : {"gzip -c plain", "gzip -c one two", "bgzip -c plain", "bgzip -c one; gzip -c two",
                              "gzip -c one; gzip -c </dev/null; bgzip -c two", "zstd -c plain", "zstd -c one two",
                              "pzstd -c plain", "gzip -c plain; head -c 9000 /dev/zero"}) {
    succeed("(" + std::string(command) + ") > packed.txt");
    EXPECT_TRUE(records("packed.txt") == records("plain")) << command;
  }
  succeed("gzip -c </dev/null >a; bgzip -c </dev/null >b; zstd -c </dev/null >c");
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(records(name), Records{}) << name;
}

TEST_F(Compressed, TruncationAndDamageAreErrors) {
  for (const std::string tool : {"gzip", "bgzip", "zstd"}) {
    succeed(tool + " -c plain > whole");
    const std::string whole = read("whole");
    // 28 bytes from the end of a BGZF file is a cut between blocks.
    for (const size_t cut : {size_t{1}, size_t{4}, size_t{8}, size_t{28}, whole.size() / 2, whole.size() - 12}) {
      EXPECT_THAT(error_in(whole.substr(0, whole.size() - cut)), HasSubstr("input: ")) << tool << " less " << cut;
    }
    std::string damaged = whole;
    damaged[whole.size() / 2] = static_cast<char>(~damaged[whole.size() / 2]);
    EXPECT_THAT(error_in(damaged), HasSubstr("input: ")) << tool;
    EXPECT_THAT(error_in(whole + ">c\nACGT\nand more than a header's length\n"), HasSubstr("corrupt")) << tool;
  }
}

TEST_F(Compressed, OtherThingsAreRefusedByName) {
  succeed("xz -c two > xz; bzip2 -c two > bz; iconv -t UTF-16 two > wide; iconv -t UTF-16LE two > bare; mkdir folder");
  EXPECT_THAT(error_reading("xz"), AllOf(HasSubstr("expected"), HasSubstr("XZ")));
  EXPECT_THAT(error_reading("bz"), AllOf(HasSubstr("expected"), HasSubstr("bzip2")));
  for (const char* name : {"wide", "bare"}) EXPECT_THAT(error_reading(name), HasSubstr("expected FASTA"));
  EXPECT_THAT(error_in("<!DOCTYPE html><html>Not found</html>"), HasSubstr("expected FASTA"));
  EXPECT_THAT(error_reading("folder"), HasSubstr("directory"));
  EXPECT_THAT(error_reading("absent"), HasSubstr("No such file"));
}

}  // namespace
}  // namespace dnamamba::test
