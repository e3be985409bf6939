// Each kind of training is killed a few times, and must end with the bytes of an unbroken run.
#include <fmt/format.h>

#include "tests/commands/grafted_model.hpp"
#include "tests/support/genes.hpp"

namespace dnamamba::test {
namespace {

class Kills : public WithTaxa {
 protected:
  static constexpr const char* kSmall = " --layers 2 --width 16 --length 128 --batch-tokens 2Ki --tokens 96Ki";

  // Each run is killed once it has saved a new checkpoint, or begun to write the next.
  void expect_same_after_kills(const std::string& arguments) const {
    write("kill.py", R"(import pathlib, subprocess, sys
def steps():
    return {path.name for path in pathlib.Path("parts/checkpoints").glob("*")}
for turn in range(4):
    before = steps() | {"partial"}
    run = subprocess.Popen(sys.argv[1:])
    while not (steps() - before and (turn % 2 == 0 or "partial" in steps())):
        assert run.poll() is None, "it ended before it could be killed"
    run.kill()
    assert run.wait() == -9
)");
    succeed(fmt::format(
        "{0} -o whole; python3 kill.py {0} -o parts; {0} -o parts; diff -r -x checkpoints -x report.html whole parts",
        "dnamamba " + arguments + " --resume --checkpoint-every 0.000001s"));
  }
};

TEST_F(Kills, ATaxonomy) {
  expect_same_after_kills(
      "finetune --samples sheet.tsv --taxonomy taxdump --from-scratch --layers 1 --width 16 --length 512 "
      "--batch-tokens 16Ki --tokens 1Mi");
}

TEST_F(Kills, AnAnnotation) {
  const PlantedGenes planted(40, 1);
  write("genes.fa", ">chr1\n" + planted.letters + '\n');
  write("genes.gtf", planted.gtf());
  expect_same_after_kills(std::string("finetune genes.fa --annotation genes.gtf") + kSmall);
}

TEST_F(Kills, Intervals) {
  succeed(R"(seq 0 100 39000 | awk '{ print "chr1", $1, $1 + 20 }' > peaks.bed)");
  expect_same_after_kills(std::string("finetune host.fa --labels peaks.bed") + kSmall);
}

TEST_F(Kills, ASignal) {
  succeed("dnamamba score host.fa -m " + project_file("tests/format-1/mamba1").string() + " --track signal.bw");
  expect_same_after_kills(std::string("finetune host.fa --signal signal.bw") + kSmall);
}

TEST_F(Kills, Contrast) {
  expect_same_after_kills(
      "pretrain primum.fa host.fa --objective contrastive --layers 1 --width 16 --length 32 --batch-tokens 8Ki "
      "--tokens 256Ki");
}

TEST_F(Kills, CopyHints) { expect_same_after_kills(std::string("pretrain host.fa --copy-hints on") + kSmall); }

TEST_F(Kills, ATableWithItsTrials) {
  std::string table = "sequence,label\n";
  for (int row = 0; row < 400; ++row)
    table += fmt::format("{},{}\n", random_dna(40, row, row % 2 == 0 ? 0.3 : 0.7), row % 2);
  write("rows.csv", table);
  expect_same_after_kills("finetune --table rows.csv --from-scratch --layers 1 --width 16 --epochs 6");
}

}  // namespace
}  // namespace dnamamba::test
