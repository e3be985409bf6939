#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using Training = Workspace;
using testing::HasSubstr;

TEST_F(Training, PretrainFinetuneClassify) {
  succeed(pretrain("--tokens 60k"));
  const auto pretraining = metrics("pretrained");
  // Bases drawn with 20% GC hold 1.72 bits each. Much less would mean that the targets leak.
  EXPECT_NEAR(pretraining.back().at("valid_bits_per_base").get<double>(), 1.72, 0.06);
  EXPECT_EQ(pretraining.size(), 59);
  EXPECT_EQ(pretraining.back().at("tokens"), 59 * 1024);
  EXPECT_EQ(read("pretrained/split.bed"),
            "at1\t0\t20000\ttrain\tat.fa\nat2\t0\t704\ttrain\tat.fa\nat2\t704\t3004\tvalid\tat.fa\n");

  const Run tuning = shell(
      "dnamamba finetune -m pretrained --class 'low GC=at.fa' --class '\"high\"=gc.fa' --tokens 100k "
      "--batch-tokens 1024 --lr 0.01");
  ASSERT_EQ(tuning.code, 0) << tuning.err;
  EXPECT_GT(metrics("finetuned").back().at("valid_accuracy"), 0.95);
  EXPECT_THAT(tuning.err, HasSubstr("true_class"));
  EXPECT_EQ(parse_table(read("finetuned/confusion.tsv")).at(0).at("true_class"), "low GC");

  write("reads.fa", ">a\n" + random_dna(150, 7, 0.2) + "\n>g\n" + random_dna(900, 8, 0.8) + '\n');
  const auto calls = parse_table(
      succeed("mv finetuned moved; rm -r pretrained; dnamamba classify -m moved --confidence 0.6 reads.fa"));
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].at("label"), "low GC");
  EXPECT_EQ(calls[1].at("label"), "\"\"\"high\"\"\"");
  const io::Json card = io::Json::parse(succeed("dnamamba info -m moved --json"));
  EXPECT_EQ(card["provenance"]["parent"]["provenance"]["data"][0]["train_bases"], 20700);
}

TEST_F(Training, FinetunesFromScratchOnTheLastPosition) {
  succeed(
      "dnamamba finetune --from-scratch --pool last --class a=at.fa --class g=gc.fa --valid a=<(head -2 at.fa) "
      "--valid g=<(sed s/gc1/other/ gc.fa) --tokens 200k --lr 0.02" +
      std::string(kTiny));
  EXPECT_GT(metrics("finetuned").back().at("valid_accuracy"), 0.9);
}

TEST_F(Training, AModelWithoutBlocksKnowsOnlyTheBaseBefore) {
  succeed("dnamamba pretrain at.fa --layers 0 --width 32 --length 64 --batch-tokens 512 --tokens 60k");
  EXPECT_NEAR(metrics("pretrained").back().at("valid_bits_per_base").get<double>(), 1.72, 0.06);
  write("two.fa", ">a\nAACAGA\n>a\nAGACAA\n");
  EXPECT_EQ(succeed("dnamamba score two.fa -m pretrained --precision fp32 | uniq | wc -l"), "2\n");
  EXPECT_EQ(succeed("dnamamba generate -m pretrained --length 50 | tail -1").size(), 51);
}

TEST_F(Training, EveryArchitectureLearnsAndStreams) {
  for (const std::string shape : {"--mixer mamba2 --mlp 64 --attention-every 2", "--mixer mamba3",
                                  "--mixer mamba3 --mimo-rank 2", "--mixer gated-deltanet --negative-eigenvalues"}) {
    SCOPED_TRACE(shape);
    succeed(
        "rm -rf pretrained; dnamamba pretrain at.fa --layers 2 --width 32 --length 64 --batch-tokens 512 --tokens "
        "30k " +
        shape);
    EXPECT_NEAR(metrics("pretrained").back().at("valid_bits_per_base").get<double>(), 1.72, 0.06);
    const std::string score = "head -c 900 gc.fa | dnamamba score - -m pretrained --precision fp32 --context 0";
    expect_same_table(succeed(score + " --batch-tokens 100"), succeed(score), 1e-4);
  }
  expect_refusal(
      "dnamamba pretrain at.fa --layers 2 --width 32 --length 64 --batch-tokens 512 --tokens 30k --mixer "
      "gated-deltanet --resume",
      1, "--negative-eigenvalues true");
  expect_refusal("dnamamba bench --mimo-rank 4", 2, "is for --mixer mamba3");
}

TEST_F(Training, TheExampleScriptRuns) {
  write("reads.fa", ">r\n" + random_dna(100, 9));
  succeed("TOKENS=4k " + project_file("examples/train-and-classify.sh").string() + " reads.fa low=at.fa high=gc.fa");
  EXPECT_THAT(parse_table(read("calls.tsv")).at(0).at("best_label"), testing::AnyOf("low", "high"));
}

TEST_F(Training, MixedLengthsStillFillEachStep) {
  succeed(
      "dnamamba finetune --from-scratch --class a=at.fa --class g=gc.fa --layers 1 --width 8 --length 1000 "
      "--min-length 10 --tokens 48k");
  EXPECT_EQ(metrics("finetuned").size(), 3);
  EXPECT_GE(metrics("finetuned").back().at("tokens"), 48000);
}

TEST_F(Training, ContinuesFromAModelAtALongerLength) {
  succeed(pretrain("--tokens 40k -o short"));
  succeed("dnamamba pretrain at.fa -m short -o long --length 4096 --length-warmup --tokens 32Ki");
  std::vector<int> lengths;
  for (const io::Json& line : metrics("long")) lengths.push_back(line.at("length"));
  EXPECT_THAT(lengths, testing::ElementsAre(1024, 1024, 2048, 2048, 4096, 4096, 4096, 4096));
  EXPECT_LT(metrics("long")[0].at("loss").get<double>(), metrics("short")[0].at("loss").get<double>() - 0.5);
  EXPECT_EQ(read("long/split.bed"), read("short/split.bed"));
}

TEST_F(Training, ResumingEqualsAnUnbrokenRun) {
  const std::string run = "--tokens 8Ki --micro-batch-tokens 256 ";
  succeed(pretrain(run + "-o whole"));
  const std::string piece = pretrain(run + "-o parts --resume --stop-after 0.001s");
  for (int i = 0; i < 3; ++i) ASSERT_EQ(shell(piece).code, 75);
  EXPECT_EQ(succeed("ls parts/checkpoints"), "step-2\nstep-3\n");
  EXPECT_THAT(succeed("dnamamba info -m parts"), HasSubstr("step-3"));

  // As after a kill: metrics beyond the checkpoint, and half of the next one. The genome moves, too.
  succeed(
      "rm -r parts/checkpoints/step-3; mkdir parts/checkpoints/partial; echo x > "
      "parts/checkpoints/partial/config.json");
  succeed("fold -w 50 at.fa | gzip | dnamamba pretrain - -t 1 -o parts --resume --tokens 8Ki" + std::string(kTiny));
  EXPECT_TRUE(read("parts/model.safetensors") == read("whole/model.safetensors"));
  EXPECT_EQ(read("parts/metrics.jsonl"), read("whole/metrics.jsonl"));
  EXPECT_THAT(succeed(piece + " 2>&1"), HasSubstr("nothing to do"));

  // As after a kill during the last validation.
  succeed("rm parts/dnamamba.json; " + piece);
  EXPECT_EQ(read("parts/metrics.jsonl"), read("whole/metrics.jsonl"));

  succeed(pretrain(run + "-o other --seed 1"));
  EXPECT_FALSE(read("other/model.safetensors") == read("whole/model.safetensors"));
}

TEST_F(Training, ResumesOnlyTheSameRun) {
  ASSERT_EQ(shell(pretrain("--tokens 8Ki --stop-after 0.001s")).code, 75);
  expect_refusal(pretrain("--tokens 8Ki"), 1, "add --resume");
  expect_refusal(pretrain("--tokens 9Ki --resume"), 1, "--tokens 8192, not 9216");
  expect_refusal(pretrain("gc.fa --tokens 8Ki --resume"), 1, "sequences");
  expect_refusal(pretrain("--tokens 8Ki --resume --valid-contigs at2"), 1, "split");
  expect_refusal("dnamamba pretrain at.fa --layers 2 --width 16 --resume", 1, "--layers 1, not 2");
  expect_refusal(R"(sed -i 's/"step": 1/"step": 2/' pretrained/checkpoints/step-1/training.json; )" +
                     pretrain("--tokens 8Ki --resume"),
                 1, "altered or damaged");
}

TEST_F(Training, SigtermCheckpointsAndTheFolderIsLockedMeanwhile) {
  const Run run = shell(pretrain("--tokens 1G &") + R"(
    until [ -s pretrained/metrics.jsonl ]; do kill -0 $! || exit 9; sleep 0.1; done
    dnamamba pretrain at.fa --resume
    kill -TERM $!; wait $!)");
  EXPECT_EQ(run.code, 143);
  EXPECT_THAT(run.err, HasSubstr("another run is using this folder"));
  EXPECT_FALSE(exists("pretrained/dnamamba.json"));
  EXPECT_EQ(parse_table(succeed("dnamamba score -m pretrained gc.fa")).size(), 1);
}

TEST_F(Training, MaxTimeEndsAScheduleThatWouldTakeDays) {
  EXPECT_THAT(shell(pretrain("-o long --tokens 1e14 --stop-after 0.001s")).err,
              HasSubstr("warning: this run will take about"));
  succeed(pretrain("--tokens 1e14 --max-time 10s"));
  EXPECT_TRUE(exists("pretrained/dnamamba.json"));
}

TEST_F(Training, NanStopsTheRunAndSparesTheCheckpoint) {
  expect_refusal(pretrain("--tokens 100k --lr 1e6 --checkpoint-every 0.000001s"), 1, "NaN");
  EXPECT_THAT(succeed("dnamamba info -m pretrained"), HasSubstr("checkpoints/step-"));
}

TEST_F(Training, RefusesWhatCannotWork) {
  expect_refusal(": > empty.fa; dnamamba pretrain empty.fa", 1, "empty.fa: it holds no A, C, G or T");
  EXPECT_FALSE(exists("pretrained"));
  expect_refusal("dnamamba pretrain at.fa -o gc.fa/model", 1, "cannot make the output folder");
  expect_refusal("dnamamba pretrain at.fa --length 2Mi", 2, "--length");
  expect_refusal("dnamamba pretrain at.fa --length 1Mi --layers 256 --width 2 --mlp 16Ki --device cpu", 137,
                 "lower --length");
  expect_refusal(pretrain("--max-time 0.0001s"), 1, "none of --max-time");
  expect_refusal(pretrain("--valid <(gzip -c at.fa)"), 1, "the same sequences");
  expect_refusal("mkdir theirs; touch theirs/{config.json,metrics.jsonl}; " + pretrain("-o theirs --resume"), 1,
                 "another program's");
  expect_refusal("dnamamba finetune --class a=at.fa --class b=gc.fa --from-scratch --min-length 5k", 2, "--min-length");
  expect_refusal("dnamamba pretrain at.fa --preset huge", 2, "250k, 700k");
  expect_refusal("dnamamba finetune --class a=at.fa --class a=gc.fa", 2, "from 2 to");
  expect_refusal("dnamamba finetune --class at.fa", 2, "NAME=FILE");
  expect_refusal("dnamamba finetune --class unclassified=at.fa --class b=gc.fa", 2, "another name");
  expect_refusal("dnamamba finetune --class a=at.fa --class b=gc.fa --layers 2", 2, "from scratch");
  expect_refusal("dnamamba finetune --class a=at.fa --class b=gc.fa --from-scratch --valid-contigs gc1", 1,
                 "class 'b'");
}

using DefaultRate = Workspace;

TEST_F(DefaultRate, FallsWithTheWidthAndSuitsTheMixer) {
  for (const auto& [shape, rate] : {std::pair{"--width 128", "0.008"},
                                    {"--width 512", "0.001"},
                                    {"--width 128 --mixer mamba1", "0.004"},
                                    {"--width 256 --mixer mamba1", "0.001414"}}) {
    const Run run =
        shell(std::string(
                  "rm -rf pretrained; dnamamba pretrain at.fa --layers 1 --length 32 --batch-tokens 32 --tokens 32 ") +
              shape);
    EXPECT_THAT(run.err, testing::HasSubstr(std::string("peak learning rate ") + rate + ';'));
  }
}

}  // namespace
}  // namespace dnamamba::test
