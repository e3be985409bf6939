#include <fmt/core.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using Experiment = Workspace;

TEST_F(Experiment, EveryStudyWritesItsTableAndPlot) {
  const std::vector<std::tuple<std::string, std::string, size_t, std::string>> studies{
      {"selective-copy", "", 4, "accuracy"},         {"induction", "", 16, "accuracy"},
      {"state-tracking", "", 48, "scaled_accuracy"}, {"model-size", "at.fa", 3, "bits_per_base"},
      {"context", "at.fa", 1, "bits_per_base"},      {"selection", "at.fa", 5, "bits_per_base"},
      {"state-size", "at.fa", 6, "bits_per_base"},   {"convolution", "at.fa", 4, "bits_per_base"},
      {"bytes", "at.fa", 6, "bits_per_byte"},        {"speed", "", 6, "training_mbp_per_s"},
      {"copying", "at.fa", 5, "bits_per_base"},      {"generation", "", 6, "generation_mbp_per_s"}};
  for (const auto& [study, data, rows, column] : studies) {
    SCOPED_TRACE(study);
    succeed(fmt::format("dnamamba experiment {} {} --quick", study, data));
    const auto table = parse_table(read(fmt::format("{0}/{0}.tsv", study)));
    EXPECT_EQ(table.size(), rows);
    for (const Row& row : table) EXPECT_TRUE(std::isfinite(std::stod(row.at(column))));
  }
  succeed(
      "python3 -c 'import sys, xml.dom.minidom as x; assert all(x.parse(f).getElementsByTagName(\"circle\") for f in "
      "sys.argv[1:])' */*.svg");
  expect_refusal("dnamamba score -m bytes/mamba1 at.fa", 1, "reads no DNA");
  expect_refusal("dnamamba generate -m model-size/hyena-250k", 1, "cannot generate");
}

TEST_F(Experiment, BaselinesSeeCompositionAndGaps) {
  std::string gappy;
  for (int i = 0; i < 100; ++i) gappy += random_dna(60, i, 0.2) + "NNNN";
  write("a.fa", ">train\n" + random_dna(300000, 1, 0.2) + "\n>test\n" + random_dna(640, 2, 0.2) + '\n');
  write("b.fa", ">train\n" + gappy + "\n>test\n" + gappy.substr(0, 640) + '\n');
  succeed(
      "dnamamba experiment species --quick --class a=a.fa --class b=b.fa --test-contigs test --only baselines -o gaps");
  EXPECT_EQ(parse_table(read("gaps/species.tsv")).at(1).at("accuracy"), "1");

  write("b.fa", ">train\n" + random_dna(300000, 3, 0.8) + "\n>test\n" + random_dna(640, 4, 0.8) + '\n');
  succeed("dnamamba experiment species --quick --class a=a.fa --class b=b.fa --test-contigs test");
  const auto table = parse_table(read("species/species.tsv"));
  EXPECT_EQ(table.at(0).at("accuracy"), "1");
  EXPECT_EQ(table.at(1).at("accuracy"), "0.5");
  ASSERT_EQ(table.size(), 5);
  for (const Row& row : table) EXPECT_EQ(row.at("windows"), "20");
}

TEST_F(Experiment, TrialsResumeAndAddUpToTheSameTable) {
  const std::string study = "dnamamba experiment induction --quick ";
  succeed(study + "-o whole; " + study + "--only 'h*'");
  EXPECT_EQ(shell(study + "--stop-after 0.001s").code, 75);
  EXPECT_EQ(parse_table(read("induction/induction.tsv")).size(), 8);
  succeed(study);
  EXPECT_EQ(read("induction/induction.tsv"), read("whole/induction.tsv"));
  EXPECT_TRUE(read("induction/mamba1/model.safetensors") == read("whole/mamba1/model.safetensors"));

  expect_refusal(study + "--seed 1", 1, "started with --seed 0, not 1");
  expect_refusal(study + "--only rnn", 2, "matches none of mamba1, ");
  expect_refusal(study + "at.fa", 2, "takes no data");
  expect_refusal("dnamamba experiment copy", 2, "selective-copy, induction");
}

TEST_F(Experiment, FindingsOfAnOlderRecipeStayOutOfTheTable) {
  const std::string context = "dnamamba experiment context at.fa --quick";
  const std::string speed = "dnamamba experiment speed --quick --only ";
  succeed(context + "; " + speed + "mamba1");
  succeed("sed -i '/\"recipe\"/d' context/study.json speed/study.json");
  expect_refusal(context, 1, "started with a difference in its recipe; choose another -o");
  succeed(speed + "mamba2");
  EXPECT_EQ(parse_table(read("speed/speed.tsv")).size(), 4);
}

}  // namespace
}  // namespace dnamamba::test
