#include <fmt/format.h>

#include "io/base/random.hpp"
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Explain : public Workspace {
 protected:
  // Every second row has the motif.
  void SetUp() override {
    io::Random random{1};
    std::string table = "sequence,label\n", bound;
    for (int row = 0; row < 2000; ++row) {
      std::string dna = random_dna(60, row);
      if (row % 2 == 1) dna.replace(15 + random.below(22), 8, "TGACGTTA");
      table += fmt::format("{},{}\n", dna, row % 2);
      if (row % 2 == 1 && row < 240) bound += fmt::format(">r{}\n{}\n", row, dna);
    }
    write("rows.csv", table);
    write("bound.fa", bound);
  }

  void train(const std::string& options) const {
    succeed("dnamamba finetune --table rows.csv --from-scratch --layers 2 --width 32 --states 16 --lr 0.01 -o m " +
            options);
  }

  [[nodiscard]] std::string with_scores(const std::string& program) const {
    return python("import numpy as np\nscores, one_hot = (np.load(f's.{x}')['arr_0'] for x in ('npz', 'ohe.npz'))\n" +
                  program);
  }
};

TEST_F(Explain, APlantedMotifComesOutOnTopAndInTfModisco) {
  train("--kmers --kmer-length 4");
  succeed("dnamamba explain bound.fa -m m -o s.npz");
  EXPECT_EQ(with_scores(R"(own = (scores * one_hot).sum(1)
texts = ["".join("ACGT"[i] for i in row.argmax(0)) for row in one_hot]
print(scores.shape, np.mean([0 <= row.argmax() - text.find("TGACGTTA") < 8 for row, text in zip(own, texts)]) > 0.95))"),
            "(120, 4, 60) True\n");

  const std::string tools = project_file(".deps/modisco/bin");
  if (!std::filesystem::exists(tools + "/modisco")) GTEST_SKIP() << "modisco-lite is not installed";
  write("top.py", R"(import h5py
print("".join("ACGT"[i] for i in h5py.File("found.h5")["pos_patterns/pattern_0/sequence"][:].argmax(1))))");
  EXPECT_THAT(succeed(fmt::format("{0}/modisco motifs -s s.ohe.npz -a s.npz -n 500 -w 60 -z 8 -f 2 -t 12 -g 2 -o "
                                  "found.h5 >&2; {0}/python top.py",
                                  tools)),
              testing::AnyOf(HasSubstr("TGACGTTA"), HasSubstr("TAACGTCA")));
}

TEST_F(Explain, SharedPrefixesGiveWhatEachMutantGetsAlone) {
  train("--strand both --task regression --epochs 1");
  const std::string dna = random_dna(25, 1) + 'N' + random_dna(24, 2);
  std::string mutants;
  for (size_t at = 0; at < dna.size(); ++at) {
    for (const char letter : std::string("ACGT")) mutants += ">m\n" + std::string(dna).replace(at, 1, 1, letter) + '\n';
  }
  write("mutants.fa", mutants);
  write("in.fa", ">=a<b>\n" + dna + "\n>gap\nNN\n>long\n" + random_dna(130, 3) + '\n');
  succeed(
      "dnamamba explain in.fa -m m -o s.npz --html s.html; dnamamba classify mutants.fa -m m --precision fp32 -o "
      "alone.tsv");
  EXPECT_EQ(with_scores(R"(alone = np.genfromtxt("alone.tsv", skip_header=1)[:, 2].reshape(50, 4).T
alone -= alone.mean(0)
alone[:, 25] = 0
print(np.abs(alone).max() > 1e-3, np.abs(scores[0, :, 40:90] - alone).max() < 1e-4, one_hot.sum((1, 2)), scores[1].any()))"),
            "True True [ 49.   0. 130.] False\n");
  EXPECT_THAT(read("s.index.tsv"),
              testing::AllOf(HasSubstr("\n'=a<b>\t50\t40\tvalue\t"), HasSubstr("\ngap\t2\t64\tNA\tNA\n")));
  EXPECT_EQ(seen_in_browser("s.html", "[all('h2')[0].textContent, all('svg').length, all('path').length > 90]"),
            io::Json::parse(R"(["=a<b>", 3, true])"));

  expect_refusal("dnamamba explain in.fa -m m", 2, "ends in .npz");
  expect_refusal("dnamamba explain in.fa -m m --class x -o t.npz", 2, "has no class 'x'");
  expect_refusal("dnamamba explain in.fa -m @base-v1 -o t.npz", 1, "it has no class head");
  write("long.fa", ">long\n" + random_dna(16385, 1) + '\n');
  expect_refusal("dnamamba explain in.fa long.fa -m m -o t.npz", 1, "takes at most 16384");
  EXPECT_FALSE(exists("t.npz"));
}

TEST_F(Explain, AModelWithAnIndexIsExplainedForItsLikeliestTaxon) {
  succeed(fmt::format("samtools fasta {} > all.fa; grep -m3 -A1 '^>plasmodium' all.fa | grep -v '^--' > in.fa",
                      project_file("examples/reads.bam").string()));
  succeed("dnamamba explain in.fa -m @reads-v2 -o s.npz; dnamamba explain in.fa -m @reads-v2 --class human -o h.npz");
  EXPECT_THAT(read("s.index.tsv"), HasSubstr("\tPlasmodium falciparum\t"));
  EXPECT_THAT(read("h.index.tsv"), HasSubstr("\tHomo sapiens\t-"));
  EXPECT_EQ(with_scores("print((scores * one_hot).sum() > 0)"), "True\n");
}

}  // namespace
}  // namespace dnamamba::test
