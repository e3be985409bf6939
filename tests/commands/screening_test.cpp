// What a model with an index says of a sample: its make-up, its host reads and its foreign stretches.
#include <fmt/format.h>

#include "tests/commands/grafted_model.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;
using Screening = WithGraftedModel;
using BundledClassifier = WithTaxa;

TEST_F(Screening, AbundanceSharesOutTheReadsOfACommonGene) {
  write("mix.fa", reads_of(primum_, "p", 600) + reads_of(alterum_, "a", 200) + reads_of(shared_, "both", 200));
  const Run run = shell("dnamamba classify -m own mix.fa --abundance shares.tsv");
  EXPECT_THAT(run.err,
              testing::ContainsRegex("verdict: mostly Exemplum primum \\([67].%\\), with Exemplum <b>alterum 2.%\n$"));
  std::map<std::string, Row> rows;
  for (const Row& row : parse_table(read("shares.tsv"))) rows[row.at("name")] = row;
  EXPECT_NEAR(std::stod(rows["Exemplum"]["share"]), 1, 0.01);
  EXPECT_NEAR(std::stod(rows[kPrimum]["share"]) / std::stod(rows[kAlterum]["share"]), 3, 0.1);
  EXPECT_NEAR(std::stod(rows[kPrimum]["high"]) - std::stod(rows[kPrimum]["low"]), 0.06, 0.01);
  EXPECT_EQ(rows[kPrimum]["taxid"], "90002");
}

TEST_F(Screening, APairIsCalledFromBothMates) {
  write("1.fa", ">p/1\n" + shared_.substr(0, 150) + "\n>q/1\n" + alterum_.substr(0, 150) + '\n');
  write("2.fa", ">p/2\n" + primum_.substr(0, 150) + "\n>q/2\n" + shared_.substr(0, 150) + '\n');
  EXPECT_EQ(succeed("dnamamba classify -m own --paired 1.fa 2.fa | cut -f 1,4 | xargs"), "id taxid p 90002 q 90003\n");
}

TEST_F(Screening, MaxReadsStopsEarly) {
  write("mix.fa", reads_of(primum_, "p", 30) + reads_of(alterum_, "a", 5000) + "not a base!\n");
  const Run run = shell("dnamamba classify -m own mix.fa --max-reads 30");
  EXPECT_EQ(parse_table(run.out).size(), 30);
  EXPECT_THAT(run.err,
              testing::AllOf(HasSubstr("stopped after the first 30"), HasSubstr("mostly Exemplum primum (100%)")));
  expect_refusal("dnamamba classify -m own mix.fa --max-reads 30 --reads-out o.bam", 2, "would lack the reads");
}

TEST_F(Screening, DropsTheHostAndReadsWithAStretchOfIt) {
  std::string chimeras;
  for (int64_t i = 0; i < 10; ++i)
    chimeras += fmt::format(">chimera.{}\n{}{}\n", i, primum_.substr(1000 * i, 700), host_.substr(1000 * i, 300));
  write("mix.fa", reads_of(host_, "host", 300) + reads_of(primum_, "known", 300) +
                      reads_of(random_dna(9000, 9, 0.6), "new", 300) + chimeras);
  const std::string tally = " -o /dev/null --reads-out - | grep '>' | cut -d . -f 1 | uniq -c | xargs";
  EXPECT_EQ(succeed("dnamamba classify -m own mix.fa --drop human" + tally), "300 >known 300 >new\n");
  EXPECT_EQ(succeed("dnamamba classify -m own mix.fa --keep 90001" + tally), "300 >known\n");
}

TEST_F(Screening, AVeryShortReadThatLooksLikeTheHostIsNotKept) {
  // These are of real human DNA, which the stand-in for its genome lacks.
  succeed("samtools fasta " + project_file("examples/reads.bam").string() +
          " | grep -A 1 --no-group-separator human | cut -c 1-40 > in.fa");
  const Run run = shell("dnamamba classify -m own in.fa --unpaired --drop human -o /dev/null --reads-out -");
  EXPECT_LE(std::ranges::count(run.out, '>'), 20) << "of 50";
  EXPECT_THAT(run.err, HasSubstr("of 50 reads"));
}

TEST_F(Screening, AForeignStretchIsReportedOnEitherStrand) {
  const std::string contig = primum_.substr(0, 10000) + host_.substr(0, 3000) + primum_.substr(10000, 11000);
  write("in.fa",
        ">mixed\n" + contig + "\n>turned\n" + reverse_complement(contig) + "\n>clean\n" + primum_ + shared_ + '\n');
  const Run run = shell("dnamamba classify -m own in.fa --foreign spans.bed");
  EXPECT_THAT(read("spans.bed"), testing::MatchesRegex("mixed\t10000\t13000\tHomo_sapiens\t(99.|1000)\n"
                                                       "turned\t11000\t14000\tHomo_sapiens\t(99.|1000)\n"));
  const std::vector<Row> rows = parse_table(run.out);
  EXPECT_EQ(rows.at(0).at("label"), kPrimum);
  EXPECT_EQ(rows.at(0).at("foreign"), "Homo sapiens:10000-13000");
  EXPECT_EQ(rows.at(2).at("foreign"), "NA");
  EXPECT_THAT(run.err, HasSubstr("2 records with a stretch of another organism"));
  EXPECT_EQ(succeed("dnamamba classify -m own in.fa --keep bacteria -o /dev/null --reads-out - | grep '>'"),
            ">clean\n");
}

TEST_F(Screening, RegionsAndStepsScanAGenome) {
  write("in.fa", ">c\n" + primum_.substr(0, 4000) + host_.substr(0, 2500) + '\n');
  write("some.bed", "c\t4000\t6500\nc\t0\t500\n");
  const auto scan = [&](const std::string& how) {
    return succeed("dnamamba classify -m own in.fa " + how + " | tail -n +2 | cut -f 1,4,9,10 | xargs");
  };
  EXPECT_EQ(scan("--window 1000 --step 2500"), "c 90002 0 1000 c 90002 2500 3500 c 9606 5000 6000\n");
  EXPECT_EQ(scan("--regions some.bed"), "c 9606 4000 6500 c 90002 0 500\n");
  EXPECT_EQ(scan("--regions some.bed --window 2000 --step 1000"), "c 9606 4000 6000 c 9606 5000 6500 c 90002 0 500\n");
  expect_refusal("dnamamba classify in.fa --step 10", 2, "--step is for --window");
}

TEST_F(Screening, NeitherStrandNorBatchNorThreadsChangeARow) {
  const std::string dna = primum_.substr(0, 3333) + random_dna(2000, 5, 0.7);
  write("given.fa", ">r\n" + dna + '\n' + reads_of(shared_, "s", 200));
  write("turned.fa", ">r\n" + reverse_complement(dna) + '\n' + reads_of(shared_, "s", 200));
  const std::string run = "dnamamba classify -m own --precision fp32 ", columns = " | cut -f 1-8";
  expect_same_table(succeed(run + "turned.fa --threads 1 --batch-tokens 2000" + columns),
                    succeed(run + "given.fa" + columns), 1e-4);
}

TEST_F(Screening, ManySamplesGetATableAndPagesThatABrowserDraws) {
  write("a.fa", reads_of(primum_, "p", 75) + reads_of(alterum_, "a", 25));
  write("b.fa", reads_of(host_, "h", 40));
  write("none.fa", "");
  write("samples.csv", "sample,fasta\n<i>gut,a.fa\n=skin,b.fa\nblank,none.fa\n");
  succeed("dnamamba classify -m own --samples samples.csv --outdir out; cp 'out/<i>gut.html' gut.html");
  const std::vector<Row> rows = parse_table(read("out/summary/samples.tsv"));
  const auto primum = std::ranges::find(rows, kPrimum, [](const Row& row) { return row.at("name"); });
  ASSERT_NE(primum, rows.end());
  EXPECT_NEAR(std::stod(primum->at("<i>gut")), 0.75, 0.01);
  EXPECT_EQ(primum->at("'=skin"), "0.000000");
  EXPECT_TRUE(exists("out/blank.abundance") && exists("out/blank.foreign.bed"));

  EXPECT_EQ(
      seen_in_browser("out/summary/samples.html", R"(all('#samples tbody tr').map(row =>
    [row.cells[0].textContent, row.cells[2].textContent.slice(0, 19), filled(row.querySelector('div'), 'width')]))"),
      io::Json::parse(
          R"([["<i>gut", "mostly Exemplum pri", 100], ["=skin", "mostly Homo sapiens", 100], ["blank", "there is no sequenc", 0]])"));
  EXPECT_EQ(
      seen_in_browser("gut.html", R"((() => {
    const shown = () => all('#abundance .name').filter(name => name.checkVisibility()).map(name => name.textContent);
    const open = shown();
    all('#abundance summary')[0].click();
    return [page.querySelector('h1 + p').id, open, shown()] })())"),
      io::Json::parse(
          R"(["verdict", ["Taxon", "Bacteria", "Exemplum", "Exemplum primum", "Exemplum <b>alterum"], ["Taxon", "Bacteria"]])"));
}

TEST_F(BundledClassifier, RefusesToDropAHostThatItOnlySamples) {
  write("mix.fa", reads_of(host_, "host", 20) + reads_of(primum_, "microbe", 1));
  const std::string drop = "dnamamba classify mix.fa --drop human -o /dev/null --reads-out kept.fa ";
  expect_refusal(drop, 2, "`dnamamba finetune -m @reads-v2 --class human=hg38.fa -o with-host`");
  EXPECT_FALSE(exists("kept.fa"));
  EXPECT_THAT(shell(drop + "--approximate").err, testing::ContainsRegex("expect about [0-9.]+% of its short reads"));
  succeed("mv host.fa hg38.fa; dnamamba finetune -m @reads-v2 --class human=hg38.fa -o with-host; " + drop +
          "-m with-host");
  EXPECT_EQ(succeed("grep '>' kept.fa"), ">microbe.0\n");
}

TEST_F(BundledClassifier, CountsWhatLooksLikeASampledSpeciesAsAmbiguous) {
  const std::string keep = "dnamamba classify " + project_file("examples/reads.bam").string() +
                           " --keep human -o /dev/null --reads-out k.fa --force ";
  const auto kept = [&](const std::string& how) { return std::stoi(succeed(keep + how + "; grep -c human k.fa")); };
  EXPECT_LT(kept(""), 25);
  EXPECT_GT(kept("--ambiguous keep"), 40) << "of 50";
}

TEST_F(BundledClassifier, RepeatsAndConvertedDnaAreNoEvidence) {
  const auto repeated = [](const std::string& unit) {
    std::string dna;
    while (dna.size() < 150) dna += unit;
    return dna;
  };
  std::string converted = host_;
  for (size_t at = 0; at + 1 < converted.size(); ++at)
    converted[at] = converted[at] == 'C' && converted[at + 1] != 'G' ? 'T' : converted[at];
  write("repeats.fa", fmt::format(">a\n{}\n>b\n{}\n>c\n{}\n", repeated("CCCTAA"), repeated("CA"), repeated("AAT")));
  write("converted.fa", reads_of(converted, "short", 100) + reads_of(converted, "long", 5, 3000));
  EXPECT_EQ(succeed("dnamamba classify repeats.fa | cut -f 3,8 | uniq | xargs"),
            "label reason unclassified low_complexity\n");
  EXPECT_GE(labels("converted.fa")["unclassified"], 104);
  EXPECT_THAT(shell("dnamamba classify converted.fa").err, HasSubstr("verdict: mostly bisulfite-converted DNA"));

  std::string tailed;
  for (int64_t i = 0; i < 40; ++i)
    tailed += fmt::format(">t{}\n{}{}\n", i, host_.substr(100 * i, 50), std::string(50, 'A'));
  write("tailed.fa", tailed);
  EXPECT_EQ(labels("tailed.fa")["Plasmodium falciparum"], 0);
}

TEST_F(BundledClassifier, GivesRandomReadsNoGroup) {
  write("random.fa", reads_of(random_dna(400000, 77), "random", 2000));
  EXPECT_THAT(shell("dnamamba classify random.fa --abundance shares.tsv").err,
              HasSubstr("verdict: mostly sequence that"));
  EXPECT_GT(std::stod(parse_table(read("shares.tsv")).at(0).at("share")), 0.9);
}

TEST_F(BundledClassifier, DoesNotTakeUnseenArchaeaForAEukaryote) {
  const std::string archaea = outside_data("data/genomes/archaea_panel.fa.gz");
  if (archaea.empty()) GTEST_SKIP() << "no real genomes: set DNAMAMBA_TEST_DATA";
  EXPECT_THAT(shell("dnamamba classify --window 150 --abundance shares.tsv " + archaea).err,
              HasSubstr("verdict: mostly sequence that"));
  EXPECT_GT(std::stod(parse_table(read("shares.tsv")).at(0).at("share")), 0.9);
}

TEST_F(BundledClassifier, NamesRealSamples) {
  const auto reads = outside_data("data/reads");
  if (reads.empty()) GTEST_SKIP() << "no real reads: set DNAMAMBA_TEST_DATA";
  for (const auto& [file, species] : {std::pair{"human_illumina_wgs.fq.gz", "Homo sapiens"},
                                      {"yeast_illumina_chip_input.fq.gz", "Saccharomyces cerevisiae"},
                                      {"ecoli_nanopore.fa.gz", "Escherichia coli"},
                                      {"spneumoniae_illumina.fq.gz", "Streptococcus pneumoniae"}})
    EXPECT_THAT(shell("dnamamba classify " + (reads / file).string()).err,
                HasSubstr(fmt::format("verdict: mostly {} (", species)));
}

TEST_F(BundledClassifier, KnowsTheHumanMitochondrion) {
  const std::string genome = outside_data("data/taxa/eukaryotes/Homo_sapiens_mitochondrion.2bit");
  if (genome.empty()) GTEST_SKIP() << "no real genomes: set DNAMAMBA_TEST_DATA";
  EXPECT_EQ(labels(genome + " --window 1000"), (std::map<std::string, int>{{"Homo sapiens", 17}}));
}

}  // namespace
}  // namespace dnamamba::test
