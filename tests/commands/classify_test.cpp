#include "tests/commands/tree_model.hpp"

namespace dnamamba::test {
namespace {

using Classify = WithTreeModel;
using testing::HasSubstr;

TEST_F(Classify, AnUnsureReadGetsAnAncestor) {
  const Run run = shell(classify("reads.fq --probabilities"));
  const auto rows = parse_table(run.out);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].at("label") + rows[0].at("taxid") + rows[0].at("reason"), "AT-rich10NA");
  EXPECT_NEAR(std::stod(rows[0].at("confidence")), std::stod(rows[0].at("p_one")) + std::stod(rows[0].at("p_twin")),
              2e-6);
  EXPECT_LT(std::stod(rows[0].at("best_confidence")), 0.9);
  EXPECT_EQ(rows[1].at("label") + rows[1].at("taxid"), std::string(kOddName) + "NA");
  EXPECT_THAT(run.err, HasSubstr("\n   33.33           1  AT-rich"));
  EXPECT_THAT(parse_table(succeed(classify("reads.fq --confidence 0")))[0].at("taxid"), testing::AnyOf("11", "12"));
}

TEST_F(Classify, ArtefactsAreCutOrLeftUnclassified) {
  const std::string adapter = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", tail(200, 'G');
  write("odd.fa", ">tail\n" + at_letters_ + tail + "\n>g\n" + tail + "\n>dimer\n" + adapter + gc_letters_ + '\n');
  const auto rows = parse_table(succeed(classify("odd.fa")));
  EXPECT_EQ(rows[0].at("length"), "300");
  EXPECT_EQ(rows[0].at("label"), "AT-rich");
  EXPECT_EQ(rows[1].at("label") + rows[1].at("reason"), "unclassifiedlow_complexity");
  EXPECT_EQ(rows[2].at("label") + rows[2].at("reason"), "unclassifiedadapter");
  for (const char* option : {"--no-screen", "--confidence 0"})
    EXPECT_EQ(parse_table(succeed(classify("odd.fa ") + option))[1].at("label"), kOddName);
  write("pair.fa", ">p\n" + tail + "\n>p\n" + at_letters_ + '\n');
  EXPECT_EQ(parse_table(succeed(classify("pair.fa --interleaved")))[0].at("label"), "AT-rich");
}

TEST_F(Classify, WindowsShowAForeignStretch) {
  write("contig.fa", ">c\n" + at_letters_ + gc_letters_ + at_letters_.substr(20) + '\n');
  EXPECT_EQ(succeed(classify("contig.fa --window 100 --format kraken")),
            "C\tc:0-100\t10\t100\t10:Q\nC\tc:100-200\t2000000003\t100\t2000000003:Q\nC\tc:200-280\t10\t80\t10:Q\n");
}

TEST_F(Classify, KrakenLinesGiveBothMatesLengths) {
  write("2.fq", fastq("at", at_letters_.substr(10)) + fastq("gc", "") + fastq("gap", "N"));
  EXPECT_EQ(succeed(classify("--paired reads.fq 2.fq --format kraken")),
            "C\tat\t10\t100|90\t10:Q\nC\tgc\t2000000003\t100|0\t2000000003:Q\nU\tgap\t0\t4|1\t0:0\n");
}

TEST_F(Classify, EachSampleOfASheetGetsTheOutputsOfItsOwnRun) {
  succeed(
      "mkdir in; for n in 1 2 3 4; do cp reads.fq in/$n.fq; done; : > in/empty.fq; samtools import -0 reads.fq -o "
      "in/r.bam");
  write("in/samples.csv",
        "Sample;fastq_1;fastq_2;bam\r\nlanes;1.fq;2.fq;\r\nnone;empty.fq\r\nb 1;;;r.bam\r\nlanes;3.fq;4.fq;\r\n");
  const Run run =
      shell(classify("--samples in/samples.csv --outdir out/a --drop 10 --reads-out 1.fq.gz --reads-out2 2.fq.gz"));
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr("model tree"));
  EXPECT_EQ(run.err.find("model tree"), run.err.rfind("model tree")) << "the model was loaded more than once";
  EXPECT_EQ(read("out/a/b 1.tsv"), succeed(classify("reads.fq --report r")));
  EXPECT_EQ(read("out/a/b 1.report"), read("r"));
  EXPECT_EQ(read("out/a/lanes.tsv"), succeed(classify("--paired <(cat in/[13].fq) <(cat in/[24].fq)")));
  EXPECT_EQ(succeed("gzip -dc out/a/lanes.2.fq.gz out/a/none.1.fq.gz"), gc_ + gc_);
  EXPECT_EQ(succeed("cd out/a; LC_ALL=C ls -A none*"), "none.1.fq.gz\nnone.html\nnone.report\nnone.tsv\n");
  EXPECT_THAT(read("out/a/none.html"), HasSubstr("0 reads"));
}

TEST_F(Classify, ASheetMayUseTheUsualNamesAndMixItsRuns) {
  write("1.fq", fastq("p/1", at_letters_));
  write("2.fq", fastq("p/2", at_letters_));
  write("r.bam.bai", std::string("BAI\1\0\0", 6));
  succeed("samtools import -1 1.fq -2 2.fq -o r.bam");
  write("s.csv",
        "Sample "
        "ID,platform,R1,R2,fasta,cram,index\nmixed,ILLUMINA,reads.fq\nmixed,ILLUMINA,1.fq,2.fq\ncontigs,,,,at.fa\nb,,,,"
        ",r.bam,r.bam.bai\n");
  succeed(classify("--samples s.csv --outdir out --keep 10 --reads-out 1.fq --reads-out2 2.fq"));
  EXPECT_EQ(succeed("cat out/mixed.{1,2,1.singles}.fq"), read("1.fq") + read("2.fq") + at_);
  EXPECT_EQ(read("out/b.2.fq"), read("2.fq"));
  EXPECT_EQ(succeed("grep -c ^@at out/contigs.1.fq"), "2\n");
  write("s.csv", "sample,fastq_1,long_reads\nlate,reads.fq\nlate,r.bam\nhybrid,r.bam,reads.fq\nlong,,reads.fq\n");
  succeed(classify("--samples s.csv --outdir out --keep 10 --reads-out 1.fq --reads-out2 2.fq"));
  for (const std::string sample : {"late", "hybrid"})
    EXPECT_EQ(succeed("cat out/" + sample + ".{2,1.singles}.fq"), read("2.fq") + at_);
  EXPECT_EQ(succeed("cat out/long.*fq"), at_);
  expect_refusal(classify("<(cat 1.fq) <(cat 2.fq) --keep 10 --reads-out a.fq --reads-out2 b.fq -o c.tsv"), 1,
                 "give --paired");
  write("s.csv", "sample,fastq_1,other\na,1.fq,2.fq\n");
  expect_refusal(classify("--samples s.csv --outdir out"), 1, "line 2: the column 'other' holds the file 2.fq");
}

TEST_F(Classify, ADuplexReadsParentsKeepTheirRowsAndAreNotCounted) {
  write("in.fq", fastq("a\tdx:i:-1", at_letters_) + fastq("b\tdx:i:-1", at_letters_) +
                     fastq("a;b\tdx:i:1", at_letters_) + fastq("c\tdx:i:0", gc_letters_));
  succeed("samtools import -T dx -0 in.fq -o in.bam");
  for (const std::string file : {"in.fq", "in.bam"}) {
    EXPECT_EQ(parse_table(succeed(classify(file + " --report r"))).size(), 4);
    EXPECT_THAT(read("r"), HasSubstr(" 50.00\t1\t1\tG\t10\t  AT-rich"));
  }
}

using ClassifyUsage = Workspace;

TEST_F(ClassifyUsage, RefusesBeforeAnyWork) {
  for (const auto& [arguments, message] : {std::pair{"at.fa --keep human", "need --reads-out"},
                                           {"at.fa --keep cow --reads-out r.fq", "no taxon 'cow'"},
                                           {"at.fa --keep human --drop mouse --reads-out r.fq", "not both"},
                                           {"at.fa --reads-out r.fq", "must be one BAM"},
                                           {"at.fa --reads-out r.cram", "name reads .bam"},
                                           {"at.fa --reads-out r.bam --window 10", "--window"},
                                           {"at.fa --report -", "two outputs would go to stdout"},
                                           {"at.fa --report x --html ./x", "two outputs"},
                                           {"--samples s.csv", "--outdir"}}) {
    expect_refusal(std::string("dnamamba classify ") + arguments, 2, message);
  }
  expect_refusal("dnamamba classify at.fa --keep human --reads-out at.fa", 1, "would overwrite the input");
  for (const auto& [row, message] : {std::pair{"../a,at.fa", "line 3: the sample's name"},
                                     {"b,absent.fa", "line 3: there is no file 'absent.fa'"},
                                     {"b,,gc.fa", "line 3: give fastq_1"},
                                     {"a,./at.fa", "at.fa twice"}}) {
    write("s.csv", std::string("sample,fastq_1,fastq_2\na,at.fa\n") + row);
    expect_refusal("dnamamba classify --samples s.csv --outdir out", 1, message);
  }
  EXPECT_FALSE(exists("out"));
}

}  // namespace
}  // namespace dnamamba::test
