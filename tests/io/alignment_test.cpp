#include <fmt/core.h>

#include "tests/io/records.hpp"

namespace dnamamba::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string sam_line(const std::string& name, int flag, const std::string& contig, int position,
                     const std::string& cigar, const std::string& bases) {
  return fmt::format("{}\t{}\t{}\t{}\t30\t{}\t*\t0\t0\t{}\t*\n", name, flag, contig, position, cigar, bases);
}

class Alignments : public ReadingRecords {
 protected:
  void SetUp() override {
    write("ref.fa", ">one\n" + one_ + "\n>two\n" + two_ + '\n');
    write("reads.sam", header_ + body_);
    succeed("samtools view -b -o reads.bam reads.sam; samtools view -C -T $PWD/ref.fa -o reads.cram reads.sam");
  }

  std::string one_ = random_dna(200, 1), two_ = random_dna(99, 2) + 'R';
  std::string header_ = "@HD\tVN:1.6\tSO:unsorted\n@SQ\tSN:one\tLN:200\n@SQ\tSN:two\tLN:100\n";
  std::string body_ = sam_line("forward", 1024, "one", 1, "20M", one_.substr(0, 20)) +
                      sam_line("forward", 256, "one", 1, "20M", one_.substr(0, 20)) +
                      sam_line("reverse", 16, "one", 11, "5H20M", one_.substr(10, 20)) +
                      sam_line("reverse", 2048, "one", 51, "5M", one_.substr(50, 5)) +
                      sam_line("other", 512, "two", 1, "30M", two_.substr(0, 30)) +
                      sam_line("bare", 4, "*", 0, "*", "*") + sam_line("unmapped", 4, "*", 0, "*", "ACGTN");
  Records expected_{"forward:" + one_.substr(0, 20), "reverse:" + reverse_complement(one_.substr(10, 20)),
                    "other:" + two_.substr(0, 30), "bare:", "unmapped:ACGTN"};
};

TEST_F(Alignments, EveryFormGivesTheReadsAsSequenced) {
  write("headerless.sam", body_);
  succeed(R"(gzip -k reads.sam; zstd -q reads.sam; (printf '\xef\xbb\xbf'; sed 's/$/ \r\n/' reads.sam) > windows.sam)");
  for (const char* name :
       {"reads.sam", "reads.bam", "headerless.sam", "reads.sam.gz", "reads.sam.zst", "windows.sam"}) {
    EXPECT_EQ(records(name), expected_) << name;
  }
  EXPECT_EQ(records("reads.cram", "ref.fa"), expected_);
  succeed("samtools view -b -H -o empty.bam reads.sam");
  EXPECT_EQ(records("empty.bam"), Records{});
  EXPECT_EQ(records_in(header_), Records{});
}

TEST_F(Alignments, CountsWhatIsSkippedOrFlagged) {
  io::SequenceFiles files;
  const auto reader = files.open(path("reads.bam"));
  while (const auto record = reader->next()) EXPECT_EQ(record->sequence_stored, record->id != "bare");
  const auto& [secondary, supplementary, duplicates, failed_qc, hard_clipped] = files.counts();
  EXPECT_THAT((std::vector{secondary, supplementary, duplicates, failed_qc, hard_clipped}), testing::Each(1));
}

TEST_F(Alignments, FillsEqualsSignsFromTheReference) {
  write("equals.sam", header_ + sam_line("r", 16, "one", 3, "1S2M1I1M4D2M", "A==G=T="));
  succeed("samtools view -b -o equals.bam equals.sam");
  const std::string aligned = "A" + one_.substr(2, 2) + "G" + one_[4] + "T" + one_[10];
  for (const char* name : {"equals.sam", "equals.bam"}) {
    EXPECT_EQ(records(name, "ref.fa"), Records{"r:" + reverse_complement(aligned)});
    EXPECT_THAT(error_reading(name), HasSubstr("--reference"));
  }
  write("short.fa", ">one\n" + one_.substr(1));
  EXPECT_THAT(error_reading("equals.bam", "short.fa"), HasSubstr("contig 'one'"));
}

TEST_F(Alignments, TheReferenceMayBeUntidyAndIsLeftAlone) {
  succeed(
      R"(mkdir in; (printf '\xef\xbb\xbf'; sed '/>/!y/ACGT/acgt/' ref.fa | fold -w 33 | sed 's/$/\r/') | gzip > in/ref.fa.gz
             printf 'one\t5\t0\t5\t6\n' > in/ref.fa.gz.fai)");
  EXPECT_EQ(records("reads.cram", "in/ref.fa.gz"), expected_);
  EXPECT_EQ(succeed("ls -A in"), "ref.fa.gz\nref.fa.gz.fai\n");
}

// The CRAM's header points at ref.fa, which is there to be found: only the given reference may be used.
TEST_F(Alignments, CramNamesTheContigThatItsReferenceLacks) {
  write("lacking.fa", ">one\n" + one_ + '\n');
  write("wrong.fa", ">one\n" + random_dna(200, 9) + "\n>two\n" + two_ + '\n');
  write("subset.fa", ">two\n" + random_dna(100, 9) + '\n');
  EXPECT_THAT(error_reading("reads.cram", "subset.fa"), HasSubstr("contig 'two'"));
  write("twice.fa", ">one\nA\n>one\nC\n");
  EXPECT_THAT(error_reading("reads.cram"), AllOf(HasSubstr("contig 'one'"), HasSubstr("--reference")));
  EXPECT_THAT(error_reading("reads.cram", "lacking.fa"), HasSubstr("contig 'two'"));
  EXPECT_THAT(error_reading("reads.cram", "wrong.fa"), HasSubstr("contig 'one'"));
  EXPECT_THAT(error_reading("reads.cram", "twice.fa"), HasSubstr("two contigs are named 'one'"));
}

// One slice for both contigs, which has no checksum of its own.
TEST_F(Alignments, CramWithMixedSlicesStillRefusesAWrongReference) {
  succeed("samtools view -C -T ref.fa --output-fmt-option multi_seq_per_slice=1 -o mixed.cram reads.sam");
  write("wrong.fa", ">one\n" + one_ + "\n>two\n" + random_dna(100, 9) + '\n');
  EXPECT_EQ(records("mixed.cram", "ref.fa"), expected_);
  EXPECT_THAT(error_reading("mixed.cram", "wrong.fa"), HasSubstr("contig 'two'"));
}

TEST_F(Alignments, CramThatNeedsNoReferenceTakesNone) {
  succeed("samtools view -C -T ref.fa --output-fmt-option embed_ref=1 -o embedded.cram reads.sam");
  EXPECT_EQ(records("embedded.cram"), expected_);
}

TEST_F(Alignments, EveryTruncationIsAnErrorFromAFileOrAPipe) {
  succeed("mkfifo pipe");
  // The end markers are 28 and 38 bytes long.
  for (const auto& [name, marker] : {std::pair{"reads.bam", 28}, {"reads.cram", 38}}) {
    const std::string whole = read(name);
    for (const size_t cut : {size_t{1}, static_cast<size_t>(marker), size_t{60}, whole.size() / 2, whole.size() - 30}) {
      write("cut", whole.substr(0, whole.size() - cut));
      EXPECT_THAT(error_reading("cut", "ref.fa"), HasSubstr("truncated")) << name << " less " << cut;
      succeed("cat cut > pipe &");
      EXPECT_THAT(error_reading("pipe", "ref.fa"), HasSubstr("truncated")) << name << " less " << cut << ", piped";
    }
    succeed("cat " + std::string(name) + " > pipe &");
    EXPECT_EQ(records("pipe", "ref.fa"), expected_);
  }
}

TEST_F(Alignments, BrokenSamNamesItsLine) {
  EXPECT_THAT(error_in(header_ + "r\t0\tone\t1\t30\t4M\t*\t0\t0\tACG"), HasSubstr("line 4: a SAM record has 11"));
  EXPECT_THAT(error_in(header_ + sam_line("r", 0, "one", 1, "9M", "ACGT")),
              HasSubstr("line 4: not a valid SAM record"));
  EXPECT_THAT(error_in(header_ + sam_line("r", 4, "*", 0, "*", "0123")), HasSubstr("'0' is not a base"));
}

}  // namespace
}  // namespace dnamamba::test
