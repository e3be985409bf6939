// Training that is killed, runs out of disk or meets a damaged model.
#include <fmt/format.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using Faults = Workspace;
using testing::HasSubstr;

// A checkpoint follows every step, so that many kills fall inside one.
TEST_F(Faults, AHundredKillsChangeNoByte) {
  write("kill.py", R"(import pathlib, random, subprocess, sys, time
random.seed(1)
kills = inside_checkpoints = runs = 0
while kills < 100:
    runs += 1
    folder = pathlib.Path(f"run{runs}")
    while True:
        run = subprocess.Popen([*sys.argv[1:], "-o", folder], stderr=subprocess.PIPE, text=True)
        # Loading libtorch takes most of a start, and writes nothing.
        run.stderr.readline()
        time.sleep(random.uniform(0, 0.3))
        if kills < 100:
            run.kill()
        log = run.communicate()[1]
        if run.returncode != -9:
            break
        kills += 1
        inside_checkpoints += (folder / "checkpoints/partial").exists()
    assert run.returncode == 0, log
    for name in ["model.safetensors", "metrics.jsonl", "dnamamba.json"]:
        assert (folder / name).read_bytes() == (pathlib.Path("whole") / name).read_bytes(), (folder, name)
print(inside_checkpoints, "kills inside checkpoints, over", runs, "runs")
)");
  const std::string run = pretrain("--tokens 100k --resume --checkpoint-every 0.000001s");
  const std::string tally = succeed(run + " -o whole; python3 kill.py " + run);
  RecordProperty("tally", tally);
  EXPECT_GT(std::stoi(tally), 0);
}

// A limit on the size of files fails a write as a full disk does, and needs no privileges.
TEST_F(Faults, AFullDiskSparesTheLastCheckpoint) {
  const std::string run = pretrain("--tokens 8Ki --resume --checkpoint-every 0.000001s ");
  succeed(run + "-o whole");
  ASSERT_EQ(shell(run + "--stop-after 0.001s").code, 75);
  expect_refusal("ulimit -f 8; " + run, 1, "cannot write it");
  EXPECT_THAT(succeed("dnamamba info -m pretrained"), HasSubstr("step-1"));
  succeed(run + "; cmp pretrained/model.safetensors whole/model.safetensors");
}

TEST_F(Faults, AClosedPipeEndsWithOneLineOrACheckpoint) {
  const Run run = shell("dnamamba embed at.fa --window 1 | head -c 2");
  EXPECT_EQ(run.code, 141);
  EXPECT_THAT(run.err, testing::EndsWith("\nstopped, because the reader closed the pipe\n"));
  EXPECT_EQ(shell(pretrain("--tokens 1M 2>&1 | grep -m 1 ^step")).code, 141);
  EXPECT_THAT(succeed("dnamamba info -m pretrained"), HasSubstr("checkpoints/step-"));
}

TEST_F(Faults, ADamagedModelIsNamed) {
  const std::string copy = "rm -rf m; cp -r " + project_file("share/dnamamba/models/reads-v1").string() + " m; ";
  for (const auto& [damage, message] :
       {std::pair{"truncate -s -9 m/model.safetensors", "model.safetensors: it is truncated"},
        {"printf xyz | dd of=m/head.safetensors bs=1 seek=900 conv=notrunc", "head.safetensors: its checksum"},
        {"cp at.fa m/kmers.safetensors", "not a safetensors file"},
        {R"(sed -i 's/"format_version": 1/"format_version": 3/' m/dnamamba.json)", "install a newer dnamamba"},
        {R"(sed -i 's/"context": [0-9]*/&.5/' m/dnamamba.json)", "dnamamba.json: expected a whole number"},
        {R"(sed -i 's/"taxid": 9606/"taxid": 9e28/' m/dnamamba.json)", "not 9e+28"},
        {R"(sed -i 's/"reads": [0-9]\+/"reads": 9223372036854775808/' m/dnamamba.json)", "below 2^63"},
        {R"(rm m/{dna,head,kmers}*; sed -i 's/multiple": 8/multiple": 9/' m/config.json)", "past 16 rows"}})
    expect_refusal(fmt::format("{}{}; dnamamba classify -m m at.fa", copy, damage), 1, message);
}

TEST_F(Faults, TheSameSeedGivesTheSameWeights) {
  const std::string fresh = " --layers 2 --width 32 --length 512 --batch-tokens 4Ki --tokens 16Ki ";
  for (const std::string job :
       {"pretrain at.fa --mixer mamba1", "pretrain at.fa --mixer mamba2 --mlp 64 --attention-every 2",
        "pretrain at.fa --mixer mamba3 --objective masked --equivariant", "pretrain at.fa --mixer gated-deltanet",
        "finetune --from-scratch --class a=at.fa --class g=gc.fa --kmers --errors mixed --min-length 50"}) {
    succeed(fmt::format("rm -rf a b; dnamamba {0} -o a; dnamamba {0} -o b; diff -r -x checkpoints a b", job + fresh));
  }
}

}  // namespace
}  // namespace dnamamba::test
