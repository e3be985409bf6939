// The examples for workflow engines, run from a copy.
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Workflows : public Workspace {
 protected:
  void SetUp() override { succeed("cp -r " + project_file("examples").string() + "/{data,snakemake,nextflow} ."); }

  [[nodiscard]] static std::string snakemake(const std::string& arguments) {
    return "HOME=$PWD " + project_file(".deps/snakemake/bin/snakemake").string() + " --cores 2 --scheduler greedy " +
           arguments;
  }
};

TEST_F(Workflows, SnakemakeGoesFromSheetsToMultiQc) {
  succeed("cd snakemake; " +
          snakemake("--resources gpu=1 --config pretrain='--layers 1 --width 16 --length 64 --tokens 20k' "
                    "finetune='--tokens 100k --lr 0.02 --seed 1' classify='--confidence 0 --precision fp32'"));
  expect_same_table(
      succeed("zcat snakemake/results/calls/water.tsv.gz"),
      succeed(
          "dnamamba classify -m snakemake/results/model --confidence 0 --precision fp32 --paired data/water_?.fq.gz"),
      1e-4);
  EXPECT_EQ(succeed("cut -f1 snakemake/results/multiqc_data/multiqc_general_stats.txt | xargs"), "Sample soil water\n");
  EXPECT_THAT(succeed("cd snakemake; " + snakemake("--profile profiles/slurm --dry-run --forceall")),
              HasSubstr("gpu=1"));
}

TEST_F(Workflows, EverySnakemakeWrapperRuns) {
  succeed(R"sh(for test in snakemake/wrappers/*/test/Snakefile; do echo "include: '$test'"; done > Snakefile)sh");
  succeed(snakemake("--config data=data -- $(ls snakemake/wrappers | sed s/^/dnamamba_/)"));
  EXPECT_EQ(succeed("ls out | xargs"),
            "a model calls.html calls.tsv.gz generated.fa genes.gff3 logos.html merged.tsv metrics.tsv rows.tsv "
            "scores.tsv sites.bed surprise.bw tagged.bam tuned vectors.npy why.index.tsv why.npz why.ohe.npz\n");
  EXPECT_EQ(parse_table(succeed("zcat out/calls.tsv.gz")).size(), 6);
  EXPECT_EQ(parse_table(read("out/tuned/confusion.tsv")).at(0).at("true_class"), "first one");
  EXPECT_THAT(read("logs/pretrain.log"), HasSubstr("trained on"));
}

TEST_F(Workflows, EveryNextflowModulesScriptAndStubRun) {
  succeed("mv data/* .");
  write("tasks.json", R"([
    {"name": "1", "module": "dnamamba/pretrain", "args": "--layers 1 --width 16 --length 64 --tokens 8k",
     "inputs": {"meta": {"id": "base"}, "genomes": "alpha.fa.gz gamma.fa.gz"}},
    {"name": "2", "module": "dnamamba/finetune", "args": "--tokens 8k",
     "inputs": {"meta": {"id": "tuned"}, "sheet": "genomes.csv", "model": "base"}},
    {"name": "3", "module": "dnamamba/evaluate", "args": "--split valid",
     "inputs": {"meta": {"id": "tuned"}, "sheet": "genomes.csv", "model": "tuned"}},
    {"name": "4a", "module": "dnamamba/classify",
     "inputs": {"meta": {"id": "water"}, "reads": ["water_1.fq.gz", "water_2.fq.gz"], "shard": "1/2", "model": "tuned"}},
    {"name": "4b", "module": "dnamamba/classify",
     "inputs": {"meta": {"id": "water"}, "reads": ["water_1.fq.gz", "water_2.fq.gz"], "shard": "2/2", "model": "tuned"}},
    {"name": "4c", "module": "dnamamba/classify", "inputs": {"meta": {"id": "one"}, "reads": "soil.fq.gz", "model": "tuned"}},
    {"name": "5", "module": "dnamamba/merge",
     "inputs": {"meta": {"id": "water"}, "shards": "water.1-of-2.report water.2-of-2.report", "ending": "report"}},
    {"name": "6", "module": "multiqc", "inputs": {"reports": "water.report"}},
    {"name": "7", "module": "dnamamba/embed", "inputs": {"meta": {"id": "soil"}, "sequences": "soil.fq.gz", "model": "base"}},
    {"name": "8", "module": "dnamamba/score", "inputs": {"meta": {"id": "soil"}, "sequences": "soil.fq.gz", "model": "base"}},
    {"name": "8a", "module": "dnamamba/annotate", "inputs": {"meta": {"id": "donor"}, "sequences": "donor.fa"}},
    {"name": "8b", "module": "dnamamba/explain", "inputs": {"meta": {"id": "donor"}, "sequences": "donor.fa"}},
    {"name": "9", "module": "dnamamba/generate", "args": "--length 9", "inputs": {"meta": {"id": "new"}, "model": "base"}}])");
  succeed("export HOME=$PWD; groovy " + project_file("tests/workflows/render_module.groovy").string() +
          R"sh( nextflow tasks.json
    for module in $(ls nextflow/modules/dnamamba); do grep -q "^dnamamba $module" *.script; done
    for task in *.script; do bash -C -e -u -o pipefail "$task"; done
    for task in *.stub; do (mkdir "$task.d"; cd "$task.d"; bash -C -e -u -o pipefail "../$task"); done)sh");
  EXPECT_EQ(succeed("awk 'NR <= 2 { pairs += $2 } END { print pairs }' water.report"), "60\n");
  EXPECT_THAT(read("4a.script"), HasSubstr("--paired"));
  EXPECT_THAT(read("multiqc_data/multiqc_general_stats.txt"), HasSubstr("water"));
}

TEST_F(Workflows, NextflowLeavesAUrlInASheetAsItIs) {
  write("probe.groovy", R"(
    def file(Map options, name) { name }
    ['a.fq', '/b.fq', 's3://bucket/c.fq', 'https://example.org/d.fq'].each { println fileBeside(java.nio.file.Paths.get('/in/s.csv'), it) })");
  EXPECT_EQ(succeed("sed -n '/^def fileBeside/,/^}/p' nextflow/main.nf | cat - probe.groovy > all.groovy; HOME=$PWD "
                    "groovy all.groovy"),
            "/in/a.fq\n/b.fq\ns3://bucket/c.fq\nhttps://example.org/d.fq\n");
}

}  // namespace
}  // namespace dnamamba::test
