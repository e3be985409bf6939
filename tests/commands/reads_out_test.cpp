#include "tests/commands/tree_model.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class ReadsOut : public WithTreeModel {
 protected:
  [[nodiscard]] std::string copied(const std::string& arguments) const {
    return succeed(classify(arguments + " -o /dev/null --reads-out -"));
  }

  // A pair whose second mate comes first and lies on the reverse strand, and a single read.
  [[nodiscard]] std::string aligned() const {
    const auto record = [](const std::string& start, const std::string& letters) {
      return start + "\t100M\t=\t1\t0\t" + letters + '\t' + std::string(99, 'I') + "#\tRG:Z:g\tML:B:C,1,2\n";
    };
    return record("p\t145\tchr\t201\t60", at_letters_) + record("p\t97\tchr\t1\t60", at_letters_) +
           record("s\t0\tchr\t5\t60", gc_letters_);
  }

  std::string header_ = "@HD\tVN:1.6\tSO:unsorted\n@SQ\tSN:chr\tLN:999\n@RG\tID:g\n";
};

TEST_F(ReadsOut, KeepAndDropFollowTheTree) {
  EXPECT_EQ(copied("reads.fq --keep at-rich"), at_);
  EXPECT_EQ(copied("reads.fq --keep one --keep twin"), at_);
  EXPECT_EQ(copied("reads.fq --drop 10"), gc_);
  EXPECT_EQ(copied("reads.fq --drop 10 --ambiguous keep"), gc_ + gap_);
  EXPECT_EQ(copied("reads.fq --keep one --ambiguous keep"), at_ + gap_);
  EXPECT_EQ(copied("reads.fq --keep 10 --confidence 0"), at_);
  EXPECT_EQ(copied("reads.fq --keep unclassified --keep 10"), at_ + gap_);
  const Run run = shell(classify("reads.fq --drop one --reads-out o.fq"));
  EXPECT_EQ(read("o.fq"), gc_);
  EXPECT_THAT(run.err, HasSubstr("wrote 1 of 3 reads to o.fq; 2 may or may not belong to the taxon"));
}

TEST_F(ReadsOut, LettersAndHeadersStayAsTheyWere) {
  write("in.fa", "\xef\xbb\xbf>a\tb  c\r\nacgRu\r\n" + at_letters_ + "\r\n");
  EXPECT_EQ(copied("in.fa --keep 10"), ">a\tb  c\nacgRu" + at_letters_ + '\n');
  EXPECT_THAT(shell(classify("in.fa --keep 10 --reads-out o.fq")).err, HasSubstr("warning: 1 read had no qualities"));
  EXPECT_EQ(read("o.fq"), "@a\tb  c\nacgRu" + at_letters_ + "\n+\n" + std::string(105, '"') + '\n');
}

TEST_F(ReadsOut, MatesStayTogether) {
  const std::string first = fastq("p/1 x", at_letters_), second = fastq("p/2 y", "NNNN");
  write("1.fq", gc_ + first);
  write("2.fq", gc_ + second);
  succeed(classify("--paired 1.fq 2.fq --keep 10 --reads-out a.fq.gz --reads-out2 b.fq.zst"));
  EXPECT_EQ(succeed("gzip -dc a.fq.gz; echo; zstd -dc b.fq.zst"), first + '\n' + second);
  EXPECT_EQ(copied("--paired 1.fq 2.fq --keep 10"), first + second);
  succeed(classify("--paired 1.fq 2.fq --keep 10 --reads-out p.bam"));
  EXPECT_EQ(succeed("samtools view p.bam | cut -f 1,2,12"), "p\t77\tCO:Z:x\np\t141\tCO:Z:y\n");
}

TEST_F(ReadsOut, MatesStayTogetherWithoutAFlag) {
  const std::string first = fastq("p 1:N:0:A", at_letters_), second = fastq("p 2:N:0:A", "NNNN");
  write("both.fq", gc_ + first + second);
  write("1.fq", first);
  write("2.fq", second);
  EXPECT_EQ(copied("both.fq --keep 10"), first + second);
  EXPECT_EQ(copied("1.fq 2.fq --keep 10"), first + second);
  EXPECT_EQ(copied("both.fq --keep 10 --unpaired"), first);
}

TEST_F(ReadsOut, ASortedFileKeepsItsPairsAndItsOrder) {
  const auto record = [](const std::string& start, const std::string& mate, const std::string& letters) {
    return start + "\t60\t100M\t" + mate + "\t0\t" + letters + "\t*\n";
  };
  const std::string gap(100, 'N');
  write("in.sam", "@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:a\tLN:999\n@SQ\tSN:b\tLN:999\n" +
                      record("far\t65\ta\t1", "b\t5", gap) + record("gc\t99\ta\t2", "=\t7", gc_letters_) +
                      record("near\t163\ta\t3", "=\t9", at_letters_) + record("gc\t147\ta\t7", "=\t2", gap) +
                      record("near\t83\ta\t9", "=\t3", gap) + record("far\t129\tb\t5", "a\t1", at_letters_));
  EXPECT_EQ(succeed(classify("in.sam --keep 10 --reads-out o.bam | cut -f 1-3 | xargs")),
            "id length label far 200 AT-rich gc 200 " + std::string(kOddName) + " near 200 AT-rich\n");
  EXPECT_EQ(succeed("samtools index o.bam; samtools view o.bam"), succeed("grep -v -e ^@ -e ^gc in.sam"));
  EXPECT_EQ(succeed(classify("in.sam --keep 10 -o /dev/null --reads-out o.fa; grep '>' o.fa | xargs")),
            ">far/1 >far/2 >near/1 >near/2\n");
}

TEST_F(ReadsOut, SingletonsGoToAFileOfTheirOwn) {
  const std::string first = fastq("p/1", at_letters_), second = fastq("p/2", at_letters_);
  const std::string split = " --keep 10 --reads-out a.fq.gz --reads-out2 b.fq";
  write("pair.fq", first + second);
  succeed(classify("pair.fq" + split));
  EXPECT_FALSE(exists("a.singles.fq.gz"));
  EXPECT_THAT(shell(classify("reads.fq pair.fq --force" + split)).err,
              HasSubstr("1 singleton read without a mate went to a.singles.fq.gz"));
  EXPECT_EQ(succeed("zcat a.fq.gz; cat b.fq; zcat a.singles.fq.gz"), first + second + at_);
  EXPECT_EQ(succeed(classify("pair.fq --force -o /dev/null" + split) + "; zcat a.singles.fq.gz"), "");
  const std::string streams = classify("reads.fq --keep 10 -o /dev/null --reads-out - --reads-out2 >(cat) ");
  expect_refusal(streams, 1, "--singles-out");
  succeed(streams + "--singles-out s.fq");
  EXPECT_EQ(read("s.fq"), at_);
}

TEST_F(ReadsOut, TagsInAFastqHeaderStayTags) {
  write("in.fq", fastq("a\tqs:f:14.5\tRG:Z:run one\tMM:Z:C+m?,0;\tML:B:C,200", at_letters_) +
                     fastq("b BX:Z:A-1 ch:i:7", at_letters_) + fastq("c 1:N:0\tch:i:x\tst:i:3\tst:i:4", at_letters_));
  succeed(classify("in.fq --keep 10 --reads-out o.bam"));
  EXPECT_EQ(succeed("samtools view o.bam | cut -f 12-"),
            "qs:f:14.5\tRG:Z:run one\tMM:Z:C+m?,0;\tML:B:C,200\nBX:Z:A-1\tch:i:7\nst:i:3\tCO:Z:1:N:0 ch:i:x st:i:4\n");
}

TEST_F(ReadsOut, NamesAndStringsKeepToWhatSamAllows) {
  succeed("dnamamba finetune --class 'é=at.fa' --class 'ü=gc.fa' --from-scratch --tokens 8k -o m" + std::string(kTiny));
  write("in.fq", fastq("me@lab é", at_letters_));
  EXPECT_THAT(
      succeed(
          "dnamamba classify -m m in.fq --confidence 0 -o /dev/null --reads-out - | samtools view | cut -f 1,12,13"),
      testing::MatchesRegex("me%40lab\tCO:Z:%C3%A9\tyl:Z:%C3%(A9|BC)\n"));
}

TEST_F(ReadsOut, TheHeadersOfSeveralFilesAreJoined) {
  write("one.sam", header_ + aligned());
  write("two.sam", "@SQ\tSN:new\tLN:50\n@SQ\tSN:chr\tLN:999\n@RG\tID:g\tSM:b\n@RG\tID:h\n@PG\tID:caller\n" + aligned());
  succeed(classify("one.sam - --keep 10 --reads-out o.bam < two.sam"));
  EXPECT_EQ(succeed("samtools view o.bam | cut -f 3,4,12 | xargs"),
            "chr 201 RG:Z:g chr 1 RG:Z:g chr 201 RG:Z:g-2 chr 1 RG:Z:g-2\n");
  EXPECT_THAT(succeed("samtools view -H o.bam"),
              testing::AllOf(HasSubstr("SN:new"), HasSubstr("@RG\tID:g\n"), HasSubstr("@RG\tID:g-2\tSM:b\n@RG\tID:h\n"),
                             HasSubstr("PP:caller")));
}

TEST_F(ReadsOut, AlignmentsKeepEveryField) {
  write("in.sam", header_ + aligned());
  succeed("samtools view -b in.sam > in.bam; " + classify("in.bam --keep 10 --reads-out o.bam"));
  EXPECT_EQ(succeed("samtools quickcheck o.bam; samtools view o.bam | sort"),
            succeed("samtools view in.bam | grep ^p | sort"));
  EXPECT_THAT(succeed("samtools view -H o.bam"), testing::AllOf(HasSubstr(header_), HasSubstr("PN:dnamamba")));
  succeed(classify("in.bam --keep 10 --reads-out o.fq"));
  EXPECT_EQ(read("o.fq"), succeed("samtools fastq -N -T RG,ML in.bam | head -8"));
}

TEST_F(ReadsOut, WithoutAFilterEveryReadIsTagged) {
  succeed(classify("reads.fq --reads-out once.bam"));
  succeed(classify("once.bam --reads-out twice.bam"));
  EXPECT_EQ(succeed("samtools view twice.bam | cut -f 1,12- | sed 's/yc:f:.*/yc/'"),
            "at\tCO:Z:lane=1\tyl:Z:AT-rich\tyt:i:10\tyc\ngc\tCO:Z:lane=2\tyl:Z:" + std::string(kOddName) +
                "\tyt:i:2000000003\tyc\ngap\tyl:Z:unclassified\tyt:i:0\n");
  EXPECT_EQ(succeed("samtools fastq twice.bam"), succeed("sed 's/ lane=.//' reads.fq"));
}

TEST_F(ReadsOut, AnEmptySampleGivesAValidBam) {
  write("empty.sam", header_);
  succeed(classify("empty.sam --reads-out o.bam; samtools quickcheck o.bam"));
  EXPECT_THAT(succeed("samtools view -h o.bam"), HasSubstr("@RG\tID:g"));
  EXPECT_EQ(succeed(classify("- --reads-out - -o /dev/null | samtools view -c -")), "0\n");
  write("fewer.sam", "@SQ\tSN:chr\tLN:999\n" + aligned());
  EXPECT_THAT(succeed(classify("empty.sam fewer.sam --reads-out - -o /dev/null | samtools view -H -")),
              HasSubstr("@RG"));
}

TEST_F(ReadsOut, AFailedRunLeavesNothingThatLooksFinished) {
  write("in.sam", header_ + aligned());
  write("other.sam", "@SQ\tSN:chr\tLN:5000\n" + aligned());
  expect_refusal(classify("in.sam other.sam --report r --reads-out o.bam"), 1, "contig 'chr' has two lengths");
  expect_refusal("grep -v ^@ in.sam | " + classify("- --reads-out o.bam"), 1, "no @SQ line");
  expect_refusal(classify("in.sam --reads-out /dev/full"), 1, "No space left");
  EXPECT_FALSE(exists("o.bam") || exists("r"));
  EXPECT_EQ(shell(classify("in.sam other.sam -o /dev/null --reads-out - > stream.bam")).code, 1);
  EXPECT_NE(shell("samtools quickcheck stream.bam").code, 0);
}

}  // namespace
}  // namespace dnamamba::test
