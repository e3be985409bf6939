#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Pipeline : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("low.fa", ">low\n" + random_dna(200, 5, 0.15) + '\n');
    write("high.fa", ">high\n" + random_dna(200, 6, 0.85) + '\n');
    write("samples.csv", "sample,fastq_1\nlow,low.fa\n<b>high,high.fa\n");
    write("p.toml", R"(seed = 3
[pretrain]
inputs = ["at.fa", "gc.fa"]
layers = 1
width = 16
length = 64
batch-tokens = 1024
tokens = "30k"
checkpoint-every = "0.02s"
[finetune]
class = ["\"AT\" <i>=at.fa", "GC=gc.fa"]
tokens = "60k"
lr = 0.02
checkpoint-every = "0.02s"
[evaluate]
[classify]
samples = "samples.csv"
)");
  }

  // What a dry run would do with each piece of work.
  [[nodiscard]] std::string plan_after(const std::string& change) const {
    return succeed(change + "; dnamamba pipeline p.toml --dry-run -t 1 | tail -n +2 | cut -f2 | xargs");
  }
};

TEST_F(Pipeline, TheExampleRunsOnTheCpu) {
  succeed("dnamamba pipeline --device cpu " + project_file("examples/pipeline/species.toml").string());
  EXPECT_GT(std::stod(parse_table(read("run/evaluate/metrics.tsv")).at(1).at("value")), 0.85);
  int right = 0;
  for (const Row& call : parse_table(read("run/classify/water.tsv")))
    right += call.at("id").starts_with(call.at("best_label")) ? 1 : 0;
  EXPECT_GE(right, 50) << "of 60";
  EXPECT_THAT(read("run/report.html"), HasSubstr("the test data"));
}

TEST_F(Pipeline, RunsOnlyWhatHasChanged) {
  EXPECT_EQ(plan_after("true"), "run run run run run\n");
  EXPECT_FALSE(exists("run"));
  EXPECT_EQ(plan_after("dnamamba pipeline p.toml"), "skip skip skip skip skip\n");
  EXPECT_EQ(plan_after("mv gc.fa moved.fa; touch at.fa; sed -i s/gc.fa/moved.fa/ p.toml"),
            "skip skip skip skip skip\n");
  EXPECT_EQ(plan_after("echo A >> low.fa; echo new,at.fa >> samples.csv"), "skip skip skip run skip run\n");
  const std::string stamps = "stat -c %y run/*tune/dnamamba.json run/evaluate/* run/classify/*high*";
  EXPECT_EQ(succeed(stamps + " > before; dnamamba pipeline p.toml; " + stamps + " | cmp - before"), "");
  EXPECT_EQ(parse_table(read("run/classify/low.tsv")).at(0).at("length"), "201");
  EXPECT_EQ(plan_after("rm run/evaluate/confusion.tsv"), "skip skip run skip skip skip\n");

  const std::string before = read("run/finetune/model.safetensors");
  EXPECT_EQ(plan_after("sed -i s/60k/50k/ p.toml"), "skip run run run run run\n");
  EXPECT_EQ(plan_after("dnamamba pipeline p.toml"), "skip skip skip skip skip skip\n");
  EXPECT_TRUE(read("run/finetune.old-1/model.safetensors") == before);
  EXPECT_FALSE(read("run/finetune/model.safetensors") == before);
}

TEST_F(Pipeline, AChangedStageKeepsNothingThatItsOldRunChose) {
  const std::string stage = "[pretrain]\ninputs = ['at.fa']\nlayers = 1\nwidth = 8\nlength = 64\ntokens = '4Ki'\n";
  write("one.toml", stage + "copy-hints = 'on'\n");
  succeed("dnamamba pipeline one.toml -o one");
  write("one.toml", stage + "objective = 'masked'\n");
  succeed("dnamamba pipeline one.toml -o one");
  EXPECT_FALSE(exists("one/pretrain/copies.safetensors"));
}

TEST_F(Pipeline, RedoesOrNamesWhateverIsStale) {
  succeed("touch -d 2020-01-01 low.fa; dnamamba pipeline p.toml");
  EXPECT_EQ(plan_after("tr AT GC < low.fa > new; touch -r low.fa new; mv new low.fa; : > run/classify/*high.tsv"),
            "skip skip skip run run\n");
  const Run run = shell("sed -i /high/d samples.csv; echo 'output = \"tsv.gz\"' >> p.toml; dnamamba pipeline p.toml");
  EXPECT_THAT(run.err, HasSubstr("'classify <b>high' is no longer in the pipeline"));
  EXPECT_EQ(succeed("ls run/classify/low.t*"), "run/classify/low.tsv.gz\n");
  EXPECT_THAT(
      succeed("sed -i 's/30k/9k/; s/^lr.*/test-contigs = \"at2\"/' p.toml; dnamamba pipeline p.toml --dry-run 2>&1"),
      HasSubstr("the same --test-contigs"));
}

TEST_F(Pipeline, KilledInEachStageItEndsTheSame) {
  std::string many;
  for (int i = 0; i < 3000; ++i) many += ">r" + std::to_string(i) + '\n' + random_dna(150, i, 0.8) + '\n';
  write("high.fa", many);
  EXPECT_EQ(succeed(R"sh(
    # Each stage must last long enough to be caught.
    sed -i 's/30k/150k/; s/60k/150k/; s/^.evaluate./&\nclass = "GC=high.fa"/' p.toml
    dnamamba pipeline p.toml -o whole
    for sign in 'pretrain/checkpoints/step-*' 'finetune/checkpoints/step-*' 'evaluate/.dnamamba-*' classify/low.tsv; do
      dnamamba pipeline p.toml &
      until compgen -G "run/$sign" > /dev/null; do kill -0 $!; done
      kill -KILL $!
      wait $! || true
      dnamamba pipeline p.toml --dry-run | grep -m1 -v -e skip -e ^work || true
    done > seen
    dnamamba pipeline p.toml
    diff -r -x checkpoints -x pipeline.json whole run
    cut -f2 seen | xargs)sh"),
            "resume resume resume resume\n");
}

TEST_F(Pipeline, LabelsBasesWithAModelThatItHasYetToTrain) {
  write("x.bed", "at1\t100\t200\nat2\t100\t200\n");
  succeed(R"(sed -i '/^.evaluate/,$d; s/^class .*/inputs = "at.fa"\nlabels = "x.bed"\nlength = 64/' p.toml)");
  EXPECT_EQ(plan_after("true"), "run run\n");
  succeed("dnamamba pipeline p.toml; dnamamba annotate at.fa -m run/finetune");
}

TEST_F(Pipeline, ChecksEveryInputBeforeAnyWork) {
  const auto expect_early = [&](const std::string& edit, int code, const std::string& message) {
    expect_refusal("sed '" + edit + "' p.toml > q.toml; dnamamba pipeline q.toml", code, message);
    EXPECT_FALSE(exists("run")) << edit;
  };
  succeed("gzip -c gc.fa | head -c 2000 > cut.fa.gz");
  expect_early("s/GC=gc.fa/GC=cut.fa.gz/", 1, "cut.fa.gz");
  expect_early("s/^samples.*/inputs = \"cut.fa.gz\"/", 1, "cut.fa.gz");
  expect_early("s/^samples.*/inputs = \"-\"/", 2, "no pipes");
  expect_early("s/^lr.*/valid-contigs = \"chr9\"/", 1, "chr9");
  expect_early("s/^lr.*/min-length = 100/", 2, "--min-length");
  expect_early(R"($a keep = "cow"\nreads-out = "fa")", 2, "cow");
  expect_early(R"(s/^.evaluate./&\nsplit = "test"/)", 1, "kept no test part");
  expect_early("s/^lr.*/layers = 2/", 2, "shape belongs there");
  expect_early("s/^lr.*/model = \"x\"/", 2, "the stage before");
  expect_early("s/^lr.*/lr = \"fast\"/", 2, "[finetune]: --lr");
  expect_early("s/^lr/rl/", 2, "line 13: 'rl' is not an option of `dnamamba finetune`");
  expect_early(R"($a output = "xlsx")", 2, "name of a text file");
  expect_early(R"($a shard = "1/2")", 2, "whole samples");
  expect_early("s/evaluate/evalute/", 2, "is not one of [pretrain]");
  expect_early("2,$d", 2, "it has none of");
  expect_early(R"(/^.finetune/,$d; s/^batch-tokens.*/objective = "contrastive"/; s/^checkpoint.*/[evaluate]/)", 1,
               "it was trained only to embed");
  expect_refusal(
      "mkdir classify; mv low.fa classify; sed -i s,low.fa,classify/low.fa, samples.csv; dnamamba pipeline p.toml -o .",
      2, "it lies where [classify] writes");
}

TEST_F(Pipeline, TakesATableAndResumesAfterItsTimeLimit) {
  std::string table = "sequence,label\n";
  for (int i = 0; i < 60; ++i) table += random_dna(40, i, i % 2 == 0 ? 0.1 : 0.9) + (i % 2 == 0 ? ",1.5\n" : ",7\n");
  succeed("mkdir study");
  write("study/rows.csv", table);
  write("study/t.toml",
        "\xef\xbb\xbf[finetune]\r\ntable = 'rows.csv'\r\ntask = 'regression'\r\nfrom-scratch = true\r\nlayers = 1\r\n"
        "width = 16\r\nstop-after = '0.001s'\r\n[evaluate]\r\n[classify]\r\ninputs = '../low.fa'\r\n");
  EXPECT_EQ(shell("dnamamba pipeline study/t.toml").code, 75);
  EXPECT_THAT(succeed("sed -i /stop-after/d study/t.toml; dnamamba pipeline study/t.toml 2>&1"),
              HasSubstr("resuming from"));
  EXPECT_LT(std::stod(parse_table(read("run/classify/low.tsv")).at(0).at("value")), 4);
  EXPECT_THAT(read("run/report.html"), HasSubstr("pearson"));
}

TEST_F(Pipeline, ABrowserDrawsTheReport) {
  succeed("dnamamba pipeline p.toml");
  EXPECT_EQ(seen_in_browser("run/report.html", R"({
    curves: all('svg polyline').map(line => size(line).width > 100),
    classes: all('#confusion tbody th').map(cell => cell.textContent),
    samples: all('#samples tbody tr').map(row => [row.cells[0].textContent, row.querySelector('span').title, filled(row.querySelector('div'), 'width')])})"),
            io::Json::parse(R"({"curves": [true, true, true, true], "classes": ["\"AT\" <i>", "GC"],
              "samples": [["low", "\"AT\" <i>: 100.00%", 100], ["<b>high", "GC: 100.00%", 100]]})"));
}

TEST_F(Pipeline, ReadsThatWerePutInPlaceOfItsOwnAreSpared) {
  write("q.toml", "[classify]\ninputs = [\"low.fa\"]\ndrop = \"archaea\"\nreads-out = \"fa\"\n");
  expect_refusal("dnamamba pipeline q.toml --quiet; cp at.fa run/classify/low.fa; dnamamba pipeline q.toml --quiet", 1,
                 "it holds FASTA");
  EXPECT_EQ(read("run/classify/low.fa"), read("at.fa"));
}

}  // namespace
}  // namespace dnamamba::test
