#include <fmt/core.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

class Contrastive : public Workspace {
 protected:
  static constexpr const char* kRun =
      "dnamamba pretrain g?.fa --objective contrastive --layers 1 --width 16 --length 48 ";

  // They have one GC content, and each favours a word of its own.
  void SetUp() override {
    int seed = 0;
    for (const std::string word : {"AACCG", "ACTGC", "GGTAC", "CTCAG"}) {
      std::string dna;
      for (int i = 0; i < 600; ++i) dna += random_dna(15, ++seed) + word;
      write(fmt::format("g{}.fa", seed / 600), ">g\n" + dna + '\n');
    }
  }

  [[nodiscard]] double accuracy(const std::string& folder) const { return metrics(folder).back().at("valid_accuracy"); }
};

TEST_F(Contrastive, LearnsToEmbedAGenomesStretchesAlikeAndNothingElse) {
  succeed(kRun + std::string("--tokens 1 --lr 1e-9 -o fresh; ") + kRun + "--tokens 480Ki --lr 1e-2 -o m");
  EXPECT_LT(accuracy("fresh"), 0.7);
  EXPECT_GT(accuracy("m"), 0.85);
  EXPECT_THAT(succeed("dnamamba info -m m"), testing::HasSubstr("can: embed\n"));
  for (const std::string command : {"score g1.fa", "generate", "classify g1.fa"})
    expect_refusal("dnamamba " + command + " -m m", 1, "trained only to embed");
  expect_refusal("dnamamba evaluate -m m g1.fa", 1, "trained only to embed");
  succeed("dnamamba finetune -m m --class one=g1.fa --class two=g2.fa --tokens 8Ki -o classes");
  succeed("dnamamba classify -m classes g1.fa");
}

TEST_F(Contrastive, NeitherMicroBatchesNorStopsChangeIt) {
  const std::string run = kRun + std::string("--tokens 72Ki --batch-tokens 24Ki --precision fp32 ");
  succeed(run + "--micro-batch-tokens 24Ki -o whole; " + run + "--micro-batch-tokens 100 -o small");
  for (const char* metric : {"loss", "gradient_norm"})
    EXPECT_NEAR(metrics("small")[0].at(metric).get<double>() / metrics("whole")[0].at(metric).get<double>(), 1, 1e-4);
  succeed("until " + run +
          "--micro-batch-tokens 24Ki -o parts --resume --stop-after 0.001s; do test $? = 75 || exit 1; done");
  succeed("cmp whole/model.safetensors parts/model.safetensors; cmp whole/kmers.safetensors parts/kmers.safetensors");
}

TEST_F(Contrastive, ValidatesOnAGenomeThatItNeverSawButNotOnAWindowItself) {
  write("other.fa", ">other\n" + random_dna(3000, 1, 0.9) + '\n');
  write("short.fa", ">short\n" + random_dna(60, 2, 0.9) + '\n');
  succeed(kRun + std::string("--tokens 1 --valid other.fa -o other; ") + kRun + "--tokens 1 --valid short.fa -o short");
  EXPECT_GT(accuracy("other"), 0.9);
  EXPECT_EQ(accuracy("short"), 0);
}

TEST_F(Contrastive, NeedsSeveralGenomesAndPretrain) {
  expect_refusal("dnamamba pretrain g1.fa --objective contrastive", 2, "two or more genomes");
  expect_refusal("dnamamba bench --objective contrastive", 2, "is for pretrain");
  expect_refusal("dnamamba pretrain g?.fa --objective contrastive --device cpu --preset 40m --length 8000", 137,
                 "comparing 256 windows");
  expect_refusal("dnamamba finetune --class a=g1.fa --class b=g2.fa --objective contrastive", 2, "is for pretrain");
}

}  // namespace
}  // namespace dnamamba::test
