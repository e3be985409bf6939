// `dnamamba` runs inference without libtorch, and becomes dnamamba-train for the rest.
#include <fmt/format.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class TwoPrograms : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    succeed("cp -r " + project_file("tests/format-1").string() + R"sh(/* .
      mkdir -p alone/bin
      cp "$(command -v dnamamba)" alone/bin
      ln -s "$(dirname "$(command -v dnamamba)")/../share" alone/share)sh");
  }
};

TEST_F(TwoPrograms, InferenceLoadsNoLibraryOfPyTorchsOrNvidias) {
  EXPECT_THAT(
      succeed("ldd alone/bin/dnamamba"),
      testing::AllOf(HasSubstr("libhts"), testing::Not(testing::ContainsRegex("libtorch|libc10|libcud|libcublas"))));
}

TEST_F(TwoPrograms, BothGiveTheSameBytes) {
  for (const char* job : {"classify reads.fa --probabilities", "embed reads.fa", "score reads.fa -m mamba1",
                          "score reads.fa -m mamba3", "generate reads.fa -m gated-deltanet --length 40",
                          "classify reads.fa -m aligned-regression", "evaluate genome.fa -m mamba1", "info -m taxa"}) {
    const std::string alone = succeed(fmt::format("alone/bin/dnamamba {}", job));
    EXPECT_NE(alone, "") << job;
    EXPECT_EQ(succeed(fmt::format("dnamamba-train {}", job)), alone) << job;
  }
}

TEST_F(TwoPrograms, AloneItSaysHowToGetTheOther) {
  for (const char* job : {"pretrain at.fa", "finetune --table rows.csv", "bench", "pipeline run.toml",
                          "experiment induction", "score reads.fa -m hybrid", "embed reads.fa -m hyena", "info -m s4d"})
    expect_refusal(fmt::format("alone/bin/dnamamba {}", job), 1,
                   "dnamamba-train, which is not installed; `make build`");
  EXPECT_THAT(succeed("alone/bin/dnamamba pretrain --help"), HasSubstr("--length-warmup"));
  expect_refusal("alone/bin/dnamamba pretrain at.fa --layers many", 2, "--layers");
  EXPECT_THAT(succeed("alone/bin/dnamamba info"), HasSubstr("training: not installed"));
  EXPECT_THAT(succeed("dnamamba info"), HasSubstr("training: installed"));
}

TEST_F(TwoPrograms, AHandOverLosesNothingThatCanBeReadOnlyOnce) {
  EXPECT_EQ(
      succeed(R"(cat reads.fa | dnamamba score - --config <(echo 'model = "hybrid"'; echo 'strand = "forward"'))"),
      succeed("dnamamba-train score reads.fa -m hybrid --strand forward"));
}

TEST_F(TwoPrograms, AHandOverKeepsEveryValueAsItWasTyped) {
  succeed(R"sh(ln -s "$(command -v dnamamba)" linked
    ./linked pretrain at.fa -o '[a, b]' --description=' --x="y" ' --tokens 1Ki)sh" +
          std::string(kTiny));
  EXPECT_EQ(io::read_json(path("[a, b]/dnamamba.json")).at("provenance").at("description"), R"( --x="y" )");
}

TEST_F(TwoPrograms, EveryAblatedModelIsHandedOver) {
  for (const std::string shape :
       {"mamba1 --selective b", "mamba3 --without bias", "mamba3 --convolution", "transformer"}) {
    succeed("rm -rf model; " + pretrain("-o model --tokens 1Ki --mixer " + shape));
    EXPECT_EQ(parse_table(succeed("dnamamba score gc.fa -m model")).size(), 1) << shape;
  }
}

}  // namespace
}  // namespace dnamamba::test
