// Training as several processes, on loopback.
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class SeveralRanks : public Workspace {
 protected:
  // `start N COMMAND` starts the ranks as torchrun does, and `finish` prints their exit codes.
  static constexpr const char* kLauncher = R"sh(
    export GLOO_SOCKET_IFNAME=lo MASTER_ADDR=127.0.0.1
    MASTER_PORT=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    export MASTER_PORT
    start() {
      ranks=()
      for ((i = 0; i < $1; ++i)); do
        RANK=$i LOCAL_RANK=$i WORLD_SIZE=$1 LOCAL_WORLD_SIZE=$1 "${@:2}" --device cpu &
        ranks+=($!)
      done
    }
    finish() { for rank in "${ranks[@]}"; do wait "$rank" && echo -n '0 ' || echo -n "$? "; done; }
    await_steps() { until [ -s pretrained/metrics.jsonl ]; do kill -0 "${ranks[0]}" || exit 9; sleep 0.1; done; }
  )sh";

  [[nodiscard]] Run launch(const std::string& script) const { return shell(kLauncher + script); }

  void expect_same_curve(const std::string& folder, const std::string& alone) const {
    const auto actual = metrics(folder), expected = metrics(alone);
    ASSERT_EQ(actual.size(), expected.size());
    ASSERT_GT(actual.size(), 5);
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].at("tokens"), expected[i].at("tokens"));
      for (const char* key : {"loss", "gradient_norm"})
        EXPECT_NEAR(actual[i].at(key).get<double>() / expected[i].at(key).get<double>(), 1, 1e-4) << key << ' ' << i;
    }
  }
};

TEST_F(SeveralRanks, TwoFollowTheCurveOfOne) {
  succeed(pretrain("--tokens 40k --device cpu -o alone"));
  const Run run = launch("start 2 " + pretrain("--tokens 40k; finish"));
  ASSERT_EQ(run.out, "0 0 ") << run.err;
  EXPECT_THAT(run.err, HasSubstr("fp32, 2 ranks"));
  expect_same_curve("pretrained", "alone");
  EXPECT_EQ(launch("start 2 " + pretrain("--tokens 40k --resume; finish")).out, "0 0 ");
}

TEST_F(SeveralRanks, SrunsVariablesServeAndIdleRanksChangeNothing) {
  const std::string tune =
      "dnamamba finetune --from-scratch --class a=at.fa --class g=gc.fa --layers 1 --width 16 --length 64 "
      "--min-length 30 --errors mixed --batch-tokens 64 --tokens 1500 --device cpu";
  succeed("SLURM_NTASKS=3 SLURM_PROCID=0 " + tune + " -o alone");
  const Run run =
      launch(R"sh(unset MASTER_ADDR; export SLURM_STEP_NODELIST='127.0.0.[1-2,7],other' SLURM_STEP_NUM_TASKS=3
    for i in 0 1 2; do SLURM_PROCID=$i )sh" +
             tune + " & ranks+=($!); done; finish");
  ASSERT_EQ(run.out, "0 0 0 ") << run.err;
  EXPECT_THAT(run.err, HasSubstr("some may idle"));
  expect_same_curve("finetuned", "alone");
}

TEST_F(SeveralRanks, ACheckpointResumesOnAnotherNumber) {
  succeed(pretrain("--tokens 12Ki --device cpu -o alone"));
  const std::string piece = pretrain("--tokens 12Ki --resume --stop-after 0.001s; finish;");
  const Run run =
      launch("start 2 " + piece + "start 1 " + piece + "start 3 " + pretrain("--tokens 12Ki --resume; finish"));
  ASSERT_EQ(run.out, "75 0 75 0 0 0 ") << run.err;
  expect_same_curve("pretrained", "alone");
}

TEST_F(SeveralRanks, ASignalToAnyRankCheckpoints) {
  EXPECT_EQ(launch("start 2 " + pretrain("--tokens 1G; await_steps; kill -TERM ${ranks[1]}; finish")).out, "143 0 ");
  EXPECT_THAT(succeed("dnamamba info -m pretrained"), HasSubstr("checkpoints/step-"));
}

TEST_F(SeveralRanks, ADeadOrSilentRankEndsTheRun) {
  const std::string start = "rm -rf pretrained; start 2 " + pretrain("--tokens 1G --rank-timeout 15s; await_steps;");
  for (const auto& [blow, codes] :
       {std::pair{"kill -KILL ${ranks[1]}", "1 137 "},
        {"kill -KILL ${ranks[0]}", "137 1 "},
        {"kill -STOP ${ranks[1]}; tail --pid ${ranks[0]} -f /dev/null; kill -KILL ${ranks[1]}", "1 137 "}}) {
    const Run run = launch(start + blow + "; finish");
    EXPECT_EQ(run.out, codes) << run.err;
    EXPECT_THAT(run.err, HasSubstr("lost touch with another rank"));
  }
}

TEST_F(SeveralRanks, RefusesRanksThatDisagreeOrDoNotCome) {
  const Run run = launch("start 2 bash -c 'exec \"$@\" --seed $RANK' - " + pretrain("; finish"));
  EXPECT_EQ(run.out, "1 1 ");
  EXPECT_THAT(run.err, HasSubstr("rank 0 was started with --seed 0, not 1"));
  expect_refusal(kLauncher + ("RANK=0 WORLD_SIZE=2 " + pretrain("--rank-timeout 1s")), 1, "could not meet the others");
  expect_refusal("RANK=2 WORLD_SIZE=2 " + pretrain(""), 2, "RANK is '2'");
  expect_refusal("RANK=0 WORLD_SIZE=2 " + pretrain(""), 2, "set MASTER_ADDR");
}

TEST_F(SeveralRanks, OneProcessOpensNoSocket) {
  const auto sockets = [&](const std::string& ranks) {
    return std::stoi(launch("rm -rf pretrained; start " + ranks + pretrain("--tokens 1G; await_steps;") +
                            "ls -l /proc/${ranks[0]}/fd | grep -c socket:; kill ${ranks[0]}; finish")
                         .out);
  };
  EXPECT_EQ(sockets("1 "), 0);
  EXPECT_GT(sockets("2 "), 0);
}

TEST_F(SeveralRanks, TheShellOfSrunPtyRunsAloneButItsOwnSrunDoesNot) {
  const std::string step = "export SLURM_PTY_PORT=4000 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_TASK_PID=$$; ";
  const std::string train = pretrain("--tokens 4k --rank-timeout 1s --device cpu; exit $?");
  EXPECT_EQ(launch(step + train).code, 0);
  expect_refusal(kLauncher + step + "exec " + train, 1, "could not meet the others");
}

// As `srun --gpus-per-task=1` starts them, except that both get the same GPU.
TEST_F(SeveralRanks, ThatSeeOneGpuEachStillTrainTogether) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const std::string train = pretrain("--tokens 40k --precision fp32");
  succeed(train + " -o alone");
  const Run run = launch(
      "export CUDA_VISIBLE_DEVICES=0 SLURM_STEP_NUM_TASKS=2; for i in 0 1; do SLURM_PROCID=$i SLURM_LOCALID=$i " +
      train + " & ranks+=($!); done; finish");
  ASSERT_EQ(run.out, "0 0 ") << run.err;
  EXPECT_THAT(run.err, HasSubstr("--gpu-bind=none"));
  expect_same_curve("pretrained", "alone");
}

}  // namespace
}  // namespace dnamamba::test
