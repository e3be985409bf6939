// Options, outputs and exit codes, as a workflow engine meets them.
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Plumbing : public InFolder {
 protected:
  void SetUp() override { write("in.fa", ">a\nACGTTGCA\n"); }
};

TEST_F(Plumbing, VersionHelpAndInfo) {
  EXPECT_THAT(succeed("dnamamba --version"), testing::MatchesRegex("[0-9]+\\.[0-9]+\\.[0-9]+\n"));
  for (const std::string command : {"", "pretrain", "finetune", "classify", "embed", "score", "generate", "annotate",
                                    "explain", "evaluate", "merge", "pipeline", "experiment", "bench", "info"}) {
    EXPECT_THAT(succeed("dnamamba " + command + " --help"), HasSubstr("Examples:\n  dnamamba " + command));
  }
  EXPECT_THAT(succeed("ln -s $(which dnamamba) link; ./link info"),
              testing::AllOf(HasSubstr("cpu: "), HasSubstr("@reads-v1")));
}

TEST_F(Plumbing, BadUsageExitsWithTwo) {
  expect_refusal("dnamamba", 2, "name a command");
  expect_refusal("dnamamba clasify in.fa", 2, "clasify");
  expect_refusal("dnamamba classify", 2, "at least one input");
  expect_refusal("dnamamba classify in.fa --confidence 90", 2, "--confidence: it must be from 0 to 1");
  expect_refusal("dnamamba score in.fa -t -1", 2, "--threads");
  expect_refusal("dnamamba score in.fa --device gpu", 2, "auto, cpu, cuda");
  expect_refusal("dnamamba score - -", 2, "stdin is named twice");
  expect_refusal("dnamamba score in.fa -o ''", 2, "--output");
  expect_refusal("dnamamba classify --paired in.fa", 2, "exactly two");
}

TEST_F(Plumbing, MissingThingsExitWithOne) {
  expect_refusal("dnamamba score in.fa absent.fa", 1, "absent.fa: cannot read it");
  expect_refusal("dnamamba score in.fa -m nowhere", 1, "expected a model");
  expect_refusal("dnamamba score in.fa -m @base-v0", 1, "@base-v1");
  expect_refusal("CUDA_VISIBLE_DEVICES= dnamamba score in.fa --device cuda", 1, "use --device cpu");
}

TEST_F(Plumbing, ARepeatableOptionDoesNotSwallowAnInput) {
  expect_refusal("dnamamba pretrain --valid-contigs chr8 in.fa", 1, "'chr8' matches no contig");
}

TEST_F(Plumbing, ConfigFileGivesOptionsAndTheCommandLineWins) {
  write("odd #name.fa", read("in.fa"));
  write("c.toml",
        "\xef\xbb\xbf# note\r\ninputs = ['odd #name.fa']\r\n\r\n[embed] # mine\r\nwindow = 2\r\nbatch_tokens = "
        "'1k'\r\nquiet = true\r\n");
  const Run run = shell("dnamamba embed --config c.toml");
  EXPECT_EQ(parse_table(run.out).size(), 4);
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(parse_table(succeed("dnamamba embed --config c.toml --window 4")).size(), 2);
  expect_refusal(R"(printf '\nwindw = 2' > c.toml; dnamamba embed in.fa --config c.toml)", 2,
                 "line 2: 'windw' is not an option");
  expect_refusal("echo 'window = 1k' > c.toml; dnamamba embed in.fa --config c.toml", 2, "line 1: not valid TOML");
}

TEST_F(Plumbing, OutputsMatchTheirNamesAndStreamsAreWrittenDirectly) {
  const std::string expected = succeed("dnamamba score in.fa");
  for (const char* script : {"dnamamba score in.fa -o o.tsv.gz; bgzip -t o.tsv.gz; gzip -dc o.tsv.gz",
                             "dnamamba score in.fa -o o.zst; zstd -dc o.zst", "dnamamba score in.fa -o /dev/stdout",
                             "mkfifo f; cat f & dnamamba score in.fa -o f; wait; test -p f",
                             "echo old > t; ln -s t l; dnamamba score in.fa -o l; test -L l; cat t",
                             "cp in.fa data:x.fa; dnamamba score data:x.fa"}) {
    EXPECT_EQ(succeed(script), expected) << script;
  }
  expect_refusal("dnamamba score in.fa -o o.bam", 2, "is a table");
}

TEST_F(Plumbing, NothingIsLostToAFailedRun) {
  expect_refusal("ln -s in.fa link; dnamamba score in.fa -o link", 1, "would overwrite the input");
  expect_refusal("dnamamba score - -o in.fa < in.fa", 1, "would overwrite the input");
  expect_refusal("touch c.toml; dnamamba score in.fa --config c.toml -o c.toml", 1, "would overwrite the input");
  expect_refusal("mkdir m; touch m/config.json; dnamamba info -m m -o m/config.json", 1, "would overwrite the input");
  expect_refusal("dnamamba score in.fa -o no/such.tsv", 1, "cannot write it");
  expect_refusal("dnamamba score in.fa -o /dev/full", 1, "No space left");
  expect_refusal(R"(mkdir out; echo old > out/t; printf '>b\nAC-GT' | dnamamba score in.fa - -o out/t)", 1,
                 "stdin: line 2");
  EXPECT_EQ(succeed("ls -A out; cat out/t in.fa"), "t\nold\n>a\nACGTTGCA\n");
}

TEST_F(Plumbing, SignalsLeaveNoPartialOutput) {
  const Run run = shell(R"(mkdir out; mkfifo f; dnamamba score f -o out/t &
    exec 3> f; kill -TERM $!; wait $!; echo $?; ls -A out)");
  EXPECT_EQ(run.out, "143\n");
}

TEST_F(Plumbing, OneProgramMayFeedBothPipesOfAPair) {
  // The second pipe opens first, and gets more than it can hold before the first gets anything.
  EXPECT_EQ(succeed(R"(mkfifo 1 2; seq -f '>%g' 50000 > mates.fa; (exec 4> 2 3> 1; cat mates.fa >&4; cat mates.fa >&3) &
    dnamamba classify --paired 1 2 | wc -l)"),
            "50001\n");
}

TEST_F(Plumbing, AReplacedOutputKeepsItsPermissions) {
  EXPECT_EQ(succeed("touch t; chmod 600 t; dnamamba score in.fa -o t; stat -c %a t"), "600\n");
}

TEST_F(Plumbing, AClosedPipeEndsItQuietly) {
  write("many.fa", ">a\n" + random_dna(600, 1));
  const Run run = shell("dnamamba embed many.fa --window 1 --quiet | head -c 2");
  EXPECT_EQ(run.code, 141);
  EXPECT_EQ(run.out + run.err, "id");
}

TEST_F(Plumbing, BenchReportsBothModes) {
  const std::string bench = "dnamamba bench --layers 1 --width 16 --shape 4x100 --shape 1x1Ki --repeats 1";
  const io::Json results = io::Json::parse(succeed(bench + " --json")).at("results");
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[1].at("length"), 1024);
  for (const char* rate : {"inference_mbp_per_s", "training_mbp_per_s"})
    EXPECT_GT(results[0].at(rate).get<double>(), 0);
  EXPECT_GT(std::stod(parse_table(succeed(bench + " --device cpu")).at(0).at("products_mbp_per_s")), 0);
  EXPECT_EQ(parse_table(succeed(bench + " --mode inference")).at(1).at("training_mbp_per_s"), "NA");
  EXPECT_GT(std::stod(parse_table(succeed(bench + " --mode generation")).at(1).at("generation_mbp_per_s")), 0);
}

TEST_F(Plumbing, AnOldDriverIsNamedAndIsAnErrorUnlessTheCpuIsChosen) {
  if (io::Json::parse(succeed("dnamamba info --json"))["build"]["cuda"] == "none") GTEST_SKIP() << "built without CUDA";
  const std::string score =
      "LD_LIBRARY_PATH=$(dirname $(which dnamamba))/old-driver:$LD_LIBRARY_PATH dnamamba score in.fa";
  expect_refusal(score, 1, "driver 550.54.15 is for CUDA 12.4, and this dnamamba needs driver 580 or newer");
  succeed(score + " --device cpu");
  succeed("NO_DEVICE=1 " + score);
}

}  // namespace
}  // namespace dnamamba::test
