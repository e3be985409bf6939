#include <fmt/core.h>

#include "tests/commands/tree_model.hpp"

namespace dnamamba::test {
namespace {

using Sharding = WithTreeModel;

TEST_F(Sharding, CallsReportsAndReadsAddUpToTheWhole) {
  std::string reads = gap_;
  for (int i = 0; i < 10; ++i) reads += fastq("r" + std::to_string(i), random_dna(60 + i, i, i % 3 == 0 ? 0.85 : 0.15));
  write("reads.fq", reads);
  const std::string run = classify("--paired reads.fq reads.fq --keep AT-rich ");
  succeed(run + "-o whole.tsv --report whole.report --reads-out whole.fq; for i in 1 2 3; do " + run +
          "--shard $i/3 -o $i.tsv.zst --report $i.report --reads-out $i.fq; done");
  EXPECT_EQ(parse_table(succeed("zstd -dc 3.tsv.zst")).size(), 3);
  expect_same_table(succeed("dnamamba merge {1..3}.tsv.zst"), read("whole.tsv"), 1e-4);
  EXPECT_EQ(succeed("dnamamba merge {3..1}.report"), read("whole.report"));
  EXPECT_EQ(succeed("sort {1..3}.fq"), succeed("sort whole.fq"));
  EXPECT_EQ(succeed("dnamamba merge {3..1}.tsv.zst"), succeed("dnamamba merge {1..3}.tsv.zst"));
  EXPECT_THAT(shell("dnamamba merge whole.report <(cat whole.report)").err,
              testing::HasSubstr("no --shard run wrote these"));
  write("samples.csv", "sample,fastq_1\none,reads.fq\n");
  EXPECT_EQ(succeed(classify("--samples samples.csv --outdir out --shard 2/3; ls out/*.tsv")), "out/one.2-of-3.tsv\n");

  expect_refusal("dnamamba merge <(head -c -20 whole.tsv)", 1, "cut short");
  expect_refusal("dnamamba merge 1.report 2.tsv.zst", 1, "all of one kind");
  expect_refusal("dnamamba merge 1.tsv.zst 2.report", 1, "all of one kind");
  expect_refusal("dnamamba merge 1.report ./1.report", 2, "given twice");
  expect_refusal("dnamamba merge whole.tsv <(cut -f1,2 whole.tsv)", 1, "different headers");
  expect_refusal("dnamamba merge <(sed 's/  AT/      AT/' whole.report)", 1, "two spaces under its parent");
  for (const char* shard : {"0/2", "3/2", "2", "1/0"}) expect_refusal(run + "--shard " + shard, 2, "is not I/N");
}

TEST_F(Sharding, EveryKindOfRowIsShared) {
  write("regions.bed", "at1\t0\t90\nat1\t50\t70\nat2\t10\t40\n");
  write("ref.fa", ">c\nACGTACGTACGTAAGGCT\n");
  write("in.vcf",
        "##fileformat=VCFv4.2\n##contig=<ID=c>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        "c\t2\t.\tC\tA\t.\t.\t.\nc\t4\t.\tT\tG,C\t.\t.\t.\nc\t9\t.\tA\tAT\t.\t.\t.\n");
  for (const std::string job :
       {"embed at.fa --window 5k", "embed at.fa --regions regions.bed", "embed reads.fq --pool none",
        "score ref.fa reads.fq", "score ref.fa --variants in.vcf", "classify reads.fq --format kraken"}) {
    SCOPED_TRACE(job);
    const std::string run = "dnamamba " + job + (job.starts_with("score") ? "" : " -m tree") + " --precision fp32",
                      fields = " | tr '=;,' '\\t'";
    const std::string whole = succeed(run + fields);
    EXPECT_NE(succeed(fmt::format("{} --shard 1/2 | tee 1{}", run, fields)), whole);
    expect_same_table(succeed(fmt::format("{} --shard 2/2 | dnamamba merge 1 -{}", run, fields)), whole, 1e-4);
  }
  EXPECT_EQ(parse_table(succeed(classify("reads.fq --shard 9/9"))).size(), 0);
}

// Four shards of ten rows are as long without the last as three shards of eight.
TEST_F(Sharding, AMissingOrForeignShardIsAnError) {
  std::string reads, variants = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n";
  for (int i = 0; i < 10; ++i) {
    reads += fastq("r" + std::to_string(i), random_dna(60, i));
    variants += fmt::format("c\t{}\t.\tA\tC\t.\t.\t.\n", i + 1);
  }
  write("reads.fq", reads);
  write("ref.fa", ">c\nAAAAAAAAAAAA\n");
  write("in.vcf", variants);
  succeed("for i in 1 2 3 4; do " + classify("reads.fq --shard $i/4 -o $i.tsv --report $i.report; ") +
          classify("reads.fq --shard $i/4 --format kraken > $i.kraken; ") +
          "dnamamba score ref.fa --variants in.vcf --shard $i/4 > $i.vcf; done");
  for (const std::string kind : {"tsv", "report", "kraken", "vcf"}) {
    EXPECT_THAT(succeed("dnamamba merge {1..4}." + kind), testing::Not(testing::HasSubstr("shard")));
    expect_refusal("dnamamba merge {1..3}." + kind, 1, "shard 4 of 4 is missing");
    expect_refusal("dnamamba merge {1,3,4}." + kind, 1, "shard 2 of 4 is missing");
    expect_refusal(fmt::format("dnamamba merge {{1..3}}.{0} <(cat 3.{0})", kind), 1, "are both shard 3 of 4");
  }
  expect_refusal("dnamamba merge {1..3}.kraken /dev/null", 1, "it lacks row 4");
  expect_refusal("dnamamba merge <(head -n -1 1.tsv) {2..4}.tsv", 1, "it lacks row 9");
  expect_refusal(classify("reads.fq --shard 4/5 | dnamamba merge {1..3}.tsv -"), 1,
                 "one of 4 shards, and stdin is not");
}

}  // namespace
}  // namespace dnamamba::test
