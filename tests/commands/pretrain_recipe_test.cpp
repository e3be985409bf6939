// What `pretrain` chooses by itself, and the copy hints that come with long windows.
#include <fmt/core.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class PretrainRecipe : public Workspace {
 protected:
  static constexpr const char* kWithHints =
      "dnamamba pretrain twice.fa --layers 1 --width 16 --length 512 --batch-tokens 1024 --tokens 96Ki --copy-hints "
      "on ";

  // Half of its bases are copies from 100 bases back.
  void write_copies(const std::string& name, int pairs, int seed) const {
    std::string dna;
    for (int pair = 0; pair < pairs; ++pair) dna += random_dna(100, seed + pair) + random_dna(100, seed + pair);
    write(name, ">copies\n" + dna + '\n');
  }

  [[nodiscard]] double bits(const std::string& options) const {
    return std::stod(parse_table(succeed("dnamamba score " + options)).at(0).at("bits_per_base"));
  }

  [[nodiscard]] std::string plan(const std::string& options) const {
    succeed("dnamamba pretrain --dry-run --device cpu " + options);
    return read(".err");
  }
};

TEST_F(PretrainRecipe, ScalesWithTheGenomeAndSaysWhatACpuGivesUp) {
  EXPECT_THAT(plan("at.fa"), AllOf(HasSubstr("1024 steps of 4096 bases (4.19 Mbp), windows of 1024,"),
                                   Not(HasSubstr("copy hints")), Not(HasSubstr("within hours"))));
  write("large.fa", ">large\n" + random_dna(1000000, 1) + '\n');
  succeed("for i in $(seq 80); do echo \">c$i\"; tail -n 1 large.fa; done > larger.fa");
  EXPECT_THAT(plan("larger.fa"),
              AllOf(HasSubstr("1024 steps of 131072 bases (134 Mbp), windows of 1024 rising to 16384,"),
                    HasSubstr("with copy hints"), HasSubstr("where a GPU would train on 309 Mbp"),
                    HasSubstr("stops at windows of 16384 bases, not 262144")));
  EXPECT_THAT(plan("large.fa --tokens 1Gi --length 1024"),
              AllOf(HasSubstr("windows of 1024,"), Not(HasSubstr("copy hints")), Not(HasSubstr("within hours"))));
  EXPECT_THAT(plan("large.fa --tokens 1Gi --objective masked"), HasSubstr("windows of 1024,"));
}

TEST_F(PretrainRecipe, GivesEachLengthAnEqualShareAndResumesToTheSameBytes) {
  write("long.fa", ">long\n" + random_dna(400000, 1, 0.2) + '\n');
  const std::string run =
      "dnamamba pretrain long.fa --device cpu --layers 1 --width 8 --batch-tokens 64Ki --tokens 640Ki ";
  succeed(run + "-o whole");
  std::vector<int64_t> lengths;
  for (const io::Json& line : metrics("whole")) lengths.push_back(line.at("length"));
  EXPECT_THAT(lengths, testing::ElementsAre(1024, 1024, 2048, 2048, 4096, 4096, 8192, 8192, 16384, 16384));
  succeed("until " + run + "-o parts --resume --stop-after 0.001s; do test $? = 75 || exit 1; done");
  succeed("cmp whole/model.safetensors parts/model.safetensors; cmp whole/copies.safetensors parts/copies.safetensors");

  // Nobody asked for that length, so a classifier does not inherit it. Nor has it a use for hints.
  succeed("dnamamba finetune -m whole --class at=at.fa --class gc=gc.fa --tokens 16Ki -o classes");
  const io::Json card = io::Json::parse(read("classes/dnamamba.json"));
  EXPECT_EQ(card.at("context"), 1024);
  EXPECT_EQ(card.at("format_version"), 1);
  EXPECT_FALSE(exists("classes/copies.safetensors"));
}

TEST_F(PretrainRecipe, HintsTeachAModelToCopy) {
  write_copies("twice.fa", 400, 0);
  write_copies("new.fa", 2, 1000);
  succeed(kWithHints + std::string("-o m"));
  EXPECT_LT(bits("-m m new.fa"), 1.4);
  EXPECT_NEAR(bits("-m m gc.fa"), 2, 0.05);
  EXPECT_NEAR(bits("-m m new.fa --precision fp32 --batch-tokens 37"), bits("-m m new.fa --precision fp32"), 1e-4);
  succeed("dnamamba generate -m m --length 50");

  succeed("mkdir plain; cp m/config.json m/model.safetensors plain");
  EXPECT_NEAR(bits("-m plain new.fa"), 2, 0.05);
  succeed(
      "dnamamba pretrain twice.fa -m m --tokens 2Ki -o on; dnamamba pretrain twice.fa -m m --tokens 2Ki --copy-hints "
      "off -o off");
  EXPECT_TRUE(exists("on/copies.safetensors"));
  EXPECT_FALSE(exists("off/copies.safetensors"));
  expect_refusal("cp m/copies.safetensors plain; dnamamba score -m plain new.fa", 1, "has no meaning without it");
  expect_refusal(kWithHints + std::string("--objective masked -o n"), 2, "--copy-hints is for causal models");
}

TEST_F(PretrainRecipe, TheBundledModelCopiesOnEitherStrand) {
  const std::string unit = random_dna(600, 1), between = random_dna(300, 2);
  write("none.fa", fmt::format(">a\n{}{}{}\n", unit, between, random_dna(600, 3)));
  write("same.fa", fmt::format(">a\n{}{}{}\n", unit, between, unit));
  write("mirrored.fa", fmt::format(">a\n{}{}{}\n", unit, between, reverse_complement(unit)));
  EXPECT_GT(bits("none.fa"), 1.98);
  EXPECT_LT(bits("same.fa"), 1.4);
  EXPECT_LT(bits("mirrored.fa"), 1.4);
}

}  // namespace
}  // namespace dnamamba::test
