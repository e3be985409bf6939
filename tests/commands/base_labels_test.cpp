// Models with a label for each base, trained on planted motifs.
#include <fmt/format.h>

#include "io/base/random.hpp"
#include "tests/commands/workspace.hpp"
#include "tests/support/genes.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class BaseLabels : public Workspace {
 protected:
  static constexpr std::string_view kMotif = "GATTACAGGC";
  static constexpr const char* kSmall =
      " --layers 2 --width 32 --states 16 --length 128 --lr 0.01 --batch-tokens 2Ki --precision fp32 ";

  // Ten contigs have the motif on either strand, and an eleventh has no labels.
  void SetUp() override {
    io::Random random{1};
    std::string fasta;
    for (int contig = 0; contig < 10; ++contig) {
      std::string dna = random_dna(4000, contig);
      for (int64_t start = 50; start < 3900; start += 40 + random.below(100)) {
        const bool is_forward = random.coin();
        dna.replace(start, kMotif.size(), is_forward ? std::string(kMotif) : reverse_complement(std::string(kMotif)));
        bed_ += fmt::format("c{}\t{}\t{}\tmotif\t0\t{}\n", contig, start, start + 10, is_forward ? '+' : '-');
      }
      fasta += fmt::format(">c{}\n{}\n", contig, dna);
    }
    write("g.fa", fasta + ">bare\n" + random_dna(500, 99) + '\n');
    write("motifs.bed", bed_);
  }

  [[nodiscard]] double metric(const std::string& arguments, const std::string& name,
                              const std::string& of_class = "NA") const {
    for (const Row& row : parse_table(succeed("dnamamba evaluate " + arguments))) {
      if (row.at("metric") == name && row.at("class") == of_class) return std::stod(row.at("value"));
    }
    return -1;
  }

  std::string bed_;
};

TEST_F(BaseLabels, StrandedIntervalsAreLearntAndFoundAgainWithoutASeam) {
  const Run training = shell(std::string("dnamamba finetune g.fa --labels motifs.bed --tokens 600k -o m") + kSmall);
  ASSERT_EQ(training.code, 0) << training.err;
  EXPECT_THAT(training.err, HasSubstr("left out 1 contig of which the labels say nothing"));
  EXPECT_EQ(succeed("awk '$4 == \"valid\" { print $2, $3 }' m/split.bed"), "0 4000\n");
  EXPECT_GT(metric("-m m --split valid --labels motifs.bed", "top_k", "motif"), 0.97);
  EXPECT_GT(metric("-m m g.fa --labels motifs.bed", "trained_on"), 0.8);

  // Windows of 64 put a seam within reach of nearly every motif.
  write("found.bed", succeed("dnamamba annotate g.fa -m m --context 64 --tracks t"));
  succeed("sort -c -s -k1,1 -k2,2n found.bed");
  const double rows = std::stod(succeed("wc -l < motifs.bed"));
  EXPECT_GT(std::stod(succeed("cut -f1-4,6 found.bed | grep -cFxf <(cut -f1-4,6 motifs.bed)")), 0.9 * rows);
  EXPECT_LT(std::stod(succeed("wc -l < found.bed")), 1.2 * rows);
  EXPECT_EQ(python(R"(import pyBigWig
tracks = {"+": pyBigWig.open("t.motif.plus.bw"), "-": pyBigWig.open("t.motif.minus.bw")}
rows = [line.split() for line in open("found.bed")]
print(all(abs(tracks[r[5]].stats(r[0], int(r[1]), int(r[2]), exact=True)[0] - int(r[4]) / 1000) < 0.006 for r in rows)))"),
            "True\n");

  write("odd.fa", ">empty\n>gap\n" + std::string(300, 'N') + "\n>one\nA\n");
  EXPECT_EQ(succeed("dnamamba annotate odd.fa -m m --confidence 0.99"), "");
  expect_refusal("dnamamba annotate g.fa g.fa -m m", 1, "two records are named 'c0'");
  expect_refusal("dnamamba annotate g.fa -m m -o g.fa", 1, "would overwrite the input");
  expect_refusal("dnamamba annotate g.fa -m m --sites s.bed", 2, "--sites is for a gene model");
  expect_refusal("dnamamba classify g.fa -m m", 1, "use `dnamamba annotate`");
  expect_refusal("dnamamba annotate g.fa -m @base-v1", 1, "it has no label for each base");
  expect_refusal("dnamamba evaluate -m m g.fa --annotation motifs.bed", 2, "give it genomes and --labels");
  expect_refusal("dnamamba evaluate -m m g.fa --labels <(sed s/motif/other/ motifs.bed)", 1, "no class 'other'");

  // An insertion far from any motif, and a deletion of most of the first one.
  succeed(R"sh(awk 'NR == 2 { print "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
    printf "c0\t10\t.\t%s\t%sA\t.\t.\t.\nc0\t52\t.\t%s\t%s\t.\t.\t.\n", substr($0, 10, 1), substr($0, 10, 1), substr($0, 52, 8), substr($0, 52, 1) }' g.fa > in.vcf)sh");
  const std::string deltas =
      succeed("dnamamba score g.fa -m m --variants in.vcf | grep -v '^#' | sed 's/.*DELTA=//; s/;.*//'");
  EXPECT_NEAR(std::stod(deltas), 0, 1);
  EXPECT_NEAR(std::stod(deltas.substr(deltas.find('\n'))), -10, 3);
}

TEST_F(BaseLabels, ASignalIsLearntInItsOwnUnits) {
  write("track.py", R"(import pyBigWig
track = pyBigWig.open("signal.bw", "w")
track.addHeader([(f"c{i}", 4000) for i in range(10)])
rows = [line.split() for line in open("motifs.bed")]
track.addEntries([r[0] for r in rows], [int(r[1]) for r in rows], [int(r[2]) for r in rows], [500.0] * len(rows))
track.close())");
  succeed(std::string("/usr/bin/python3 track.py; dnamamba finetune g.fa --signal signal.bw --tokens 600k -o m") +
          kSmall);
  EXPECT_GT(metric("-m m --split valid --signal signal.bw", "pearson"), 0.9);
  EXPECT_NEAR(
      std::stod(succeed("dnamamba annotate g.fa -m m | awk '$1 == \"c0\" && $2 <= 55 && $3 > 55 { print $4 }'")), 500,
      100);
  expect_refusal("dnamamba finetune g.fa --signal motifs.bed", 1, "it is not bigWig");
  expect_refusal("dnamamba finetune <(sed 's/^A/AA/' g.fa) --signal signal.bw", 1, "is it another assembly?");
}

TEST_F(BaseLabels, AStoppedRunResumesToTheSameBytesAndOnlyOnTheSameGenes) {
  const PlantedGenes planted(40, 1);
  write("genes.fa", ">chr1\n" + planted.letters + '\n');
  write("genes.gtf", planted.gtf());
  write("genes.gff3", planted.gff3());
  const std::string train = std::string("dnamamba finetune genes.fa --tokens 64Ki") + kSmall + "--annotation ";
  succeed(train + "genes.gtf -o whole");
  EXPECT_EQ(shell(train + "genes.gtf -o parts --stop-after 0.001s").code, 75);
  expect_refusal(train + "<(head -n -9 genes.gtf) -o parts --resume", 1, "cannot resume");
  succeed(train +
          "genes.gff3 -o parts --resume; for file in model head kmers; do cmp {whole,parts}/$file.safetensors; done");
  EXPECT_THAT(succeed("dnamamba annotate genes.fa -m whole"), testing::StartsWith("##gff-version 3\n"));

  write("run.toml",
        "[finetune]\ninputs = ['genes.fa']\nannotation = ['genes.gtf']\nmodel = 'whole'\ntokens = '8Ki'\n[evaluate]\n");
  EXPECT_THAT(succeed("dnamamba pipeline run.toml -o run; cat run/evaluate/metrics.tsv"), HasSubstr("f1\texon\t"));
}

TEST_F(BaseLabels, UnclearLabelsAreRefused) {
  expect_refusal("dnamamba finetune g.fa", 2, "one of --annotation, --labels and --signal");
  expect_refusal("dnamamba finetune --labels motifs.bed", 2, "name the genome");
  expect_refusal("dnamamba finetune g.fa --labels motifs.bed --errors ont", 2, "not for labels of each base");
  expect_refusal("dnamamba finetune g.fa --labels <(sed 3s/motif/Motif/ motifs.bed)", 1,
                 "line 3: 'Motif' was 'motif' before");
  expect_refusal("dnamamba finetune g.fa --labels <(sed 3s/motif/./ motifs.bed)", 1, "line 3: other rows name a class");
  expect_refusal("dnamamba finetune g.fa --labels <(awk -v OFS='\\t' '{ $4 = NR % 65 } 1' motifs.bed)", 1,
                 "more than 64 classes");
}

}  // namespace
}  // namespace dnamamba::test
