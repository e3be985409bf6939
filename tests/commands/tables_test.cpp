#include <fmt/core.h>

#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Tables : public Workspace {
 protected:
  static constexpr const char* kFresh = " --from-scratch --layers 1 --width 16 --lr 1e-2 ";

  // `cells` is given each row's GC fraction, from 0.1 to 0.9.
  template <class Cells>
  void write_rows(const std::string& name, const std::string& header, int count, int seed, const Cells& cells) const {
    std::string text = header + '\n';
    for (int row = 0; row < count; ++row) {
      const double gc = std::array{0.1, 0.9, 0.25, 0.75}[row % 4];
      text += fmt::format("{},{}\n", random_dna(40 + row % 9, seed + row, gc), cells(gc));
    }
    write(name, text);
  }

  void write_classes() const {
    const auto label = [](double gc) { return gc > 0.5 ? "rich" : "poor"; };
    write_rows("train.csv", "sequence,label", 120, 0, label);
    write_rows("test.csv", "sequence,label", 40, 1000, label);
  }

  [[nodiscard]] static std::string finetune(const std::string& more) {
    return "dnamamba finetune --table train.csv" + (kFresh + more);
  }

  // The metrics that are of no one class, by name.
  [[nodiscard]] std::map<std::string, double> evaluate(const std::string& options) const {
    std::map<std::string, double> values;
    for (const Row& row : parse_table(succeed("dnamamba evaluate " + options))) {
      if (row.at("class") == "NA") values[row.at("metric")] = std::stod(row.at("value"));
      values.emplace("n", std::stod(row.at("n")));
    }
    return values;
  }
};

TEST_F(Tables, AClassifierGoesOnToClassifyAndEvaluate) {
  write_classes();
  EXPECT_THAT(shell(finetune("-o m")).err,
              testing::AllOf(HasSubstr("poor (60), rich (60)"), testing::Not(HasSubstr("warning"))));
  const auto test = evaluate("-m m --table test.csv");
  EXPECT_GT(test.at("mcc"), 0.85);
  EXPECT_EQ(test.at("majority_accuracy"), 0.5);
  const auto calls = parse_table(succeed("dnamamba classify -m m test.csv"));
  EXPECT_THAT(read(".err"), HasSubstr("sequences  taxon"));
  ASSERT_EQ(calls.size(), 40);
  int right = 0;
  for (size_t row = 0; row < calls.size(); ++row)
    right += calls[row].at("label") == (row % 2 == 1 ? "rich" : "poor") ? 1 : 0;
  EXPECT_NEAR(right / 40.0, test.at("accuracy"), 1e-6);
  EXPECT_EQ(calls[2].at("id"), "3");

  const auto valid = evaluate("-m m --split valid");
  EXPECT_EQ(valid.at("n"), 12);
  EXPECT_NEAR(valid.at("auroc"), metrics("m").back()["valid_auroc"], 1e-6);
  EXPECT_THAT(read("m/dnamamba.json"), HasSubstr("\"strand\": \"forward\""));
  expect_refusal("dnamamba evaluate -m m --table test.csv --split valid", 1, "was not trained with it");
  expect_refusal("dnamamba evaluate -m m at.fa", 2, "has a head");
  for (const std::string command : {"score at.fa", "score at.fa --track t.bw", "generate"})
    expect_refusal("dnamamba " + command + " -m m", 1, "not to predict bases");
  EXPECT_THAT(succeed("dnamamba info -m m"), HasSubstr("can: embed, classify, score --variants, explain\n"));
}

TEST_F(Tables, AnAlignedHeadTellsWhereAMotifIs) {
  const auto write_motifs = [&](const std::string& name, int count, int seed) {
    std::string text = "sequence,label\n";
    for (int row = 0; row < count; ++row)
      text += fmt::format("{},{}\n", random_dna(54, seed + row).insert(24 + row % 2, "TATAAA"), row % 2);
    write(name, text);
  };
  write_motifs("train.csv", 200, 0);
  write_motifs("test.csv", 60, 1000);
  succeed(finetune("--head pooled -o pooled; ") + finetune("--aligned -o m"));
  EXPECT_LT(evaluate("-m pooled --table test.csv").at("accuracy"), 0.75);
  EXPECT_GT(evaluate("-m m --table test.csv").at("accuracy"), 0.95);
  const std::string calls = "dnamamba classify -m m test.csv --confidence 0 --precision fp32 ";
  EXPECT_EQ(succeed(calls + "--batch-tokens 16 | cut -f 1-3"), succeed(calls + "| cut -f 1-3"));
  succeed("dnamamba embed -m m at.fa --context 0");

  write("twice.fa", ">twice\n" + random_dna(120, 1) + '\n');
  expect_refusal("dnamamba classify -m m twice.fa", 1, "exactly 60 bases, and 'twice' has 120");
  expect_refusal(calls + "--context 30", 2, "reads its 60 bases uncut");
  expect_refusal(finetune("--aligned --length 30 -o n"), 2, "whole rows");
  write_classes();
  expect_refusal(finetune("--aligned -o n"), 1, "line 3: it has 41 bases and the first row 40");
}

TEST_F(Tables, NoTableIsOverwrittenOrTakenForItsNamesake) {
  write_classes();
  expect_refusal("cp test.csv validation.tsv; " + finetune("--valid validation.tsv -o ."), 1,
                 "would overwrite the input");
  succeed("mkdir dev; cp test.csv dev/train.csv; " + finetune("--valid dev/train.csv --epochs 1 -o m"));
  expect_refusal("dnamamba evaluate -m m --table train.csv --split valid", 1, "two files of the run were named");
}

TEST_F(Tables, AsASpreadsheetSavesItItTrainsTheSameModel) {
  write_classes();
  succeed(finetune("--epochs 1 -o clean"));
  succeed(
      R"((printf '\xef\xbb\xbfMy promoters\r\n\r\n'; awk -F, '{printf "\" %s \";;%s\r\n", NR == 1 ? "Label" : $2, tolower($1)}' train.csv) | gzip > saved.gz)");
  succeed("dnamamba finetune --table saved.gz --epochs 1 -o saved" + std::string(kFresh));
  EXPECT_EQ(read("saved/head.safetensors"), read("clean/head.safetensors"));
}

TEST_F(Tables, RegressionGivesValuesInTheLabelsUnits) {
  const auto value = [](double gc) { return 5000.5 + 100 * gc; };
  write_rows("train.csv", "sequence,label", 120, 0, value);
  write_rows("test.csv", "sequence,label", 40, 1000, value);
  expect_refusal(finetune("-o m"), 1, "line 2: labels such as 5010.5 look like measurements; give --task");
  succeed(finetune("--task regression --valid test.csv -o m"));
  const auto test = evaluate("-m m --table test.csv");
  EXPECT_GT(test.at("pearson"), 0.9);
  EXPECT_LT(test.at("rmse"), test.at("mean_rmse") / 2);
  const std::string table = succeed("dnamamba classify -m m test.csv");
  EXPECT_THAT(table, StartsWith("id\tlength\tvalue\treason\n1\t40\t50"));
  expect_refusal("dnamamba classify -m m test.csv --report r", 2, "is a regression model");
}

TEST_F(Tables, LabelsInOneCellOrInColumnsAreTheSameTask) {
  write_rows("train.csv", "sequence,label", 120, 0, [](double gc) {
    return gc < 0.5 ? "" : gc < 0.8 ? "rich" : "rich; very";
  });
  write_rows("wide.csv", "sequence,rich,very", 120, 0,
             [](double gc) { return fmt::format("{:d},{}", gc > 0.5, gc > 0.8); });
  succeed(finetune("--task multi-label --class-weights balanced -o m"));
  succeed(
      "dnamamba finetune --table wide.csv --label-column rich --label-column very --class-weights balanced -o wide" +
      std::string(kFresh));
  EXPECT_EQ(read("wide/head.safetensors"), read("m/head.safetensors"));
  EXPECT_GT(evaluate("-m wide --table wide.csv").at("auroc"), 0.9);
  const auto calls = parse_table(succeed("dnamamba classify -m m train.csv"));
  EXPECT_EQ(calls.at(0).at("label"), "unclassified");
  EXPECT_EQ(calls.at(1).at("label"), "rich;very");
  EXPECT_GT(std::stod(calls.at(1).at("p_very")), 0.5);
}

TEST_F(Tables, IntervalsSplitByContigAndNamesJoinAFasta) {
  std::string genome, bed;
  for (int contig = 0; contig < 10; ++contig) {
    genome += fmt::format(">c{}\n{}{}\n", contig, random_dna(200, contig, 0.1), random_dna(200, contig, 0.9));
    for (int start = 0; start < 400; start += 40)
      bed += fmt::format("c{}\t{}\t{}\t{}\t.\t{}\n", contig, start, start + 40, start < 200 ? "poor" : "rich",
                         start == 40 ? '-' : '+');
  }
  write("g.fa", genome);
  write("peaks.bed", "track name=peaks\n" + bed);
  succeed("dnamamba finetune --table peaks.bed --reference g.fa --test-contigs c0,c1 -o m" + std::string(kFresh));
  EXPECT_THAT(succeed("awk '$4 == \"valid\" { print int(($1 - 1) / 10) }' m/split.bed | uniq"),
              testing::MatchesRegex("[2-9]\n"));
  const auto test = evaluate("-m m --table peaks.bed --reference g.fa --split test");
  EXPECT_EQ(test.at("n"), 20);
  EXPECT_GT(test.at("accuracy"), 0.9);

  write("minus.fa", ">c0:40-80\n" + reverse_complement(random_dna(200, 0, 0.1).substr(40, 40)));
  const std::string alone = succeed("dnamamba embed -m m minus.fa --precision fp32");
  expect_same_table(succeed("sed -n 3p peaks.bed | dnamamba embed -m m - --reference g.fa --precision fp32"), alone,
                    1e-4);
  expect_same_table(
      succeed("printf 'id,label\\nc0:40-80,x' | dnamamba embed -m m - --reference minus.fa --precision fp32"), alone,
      1e-4);
  expect_refusal("dnamamba classify -m m peaks.bed", 1, "give their genome with --reference");
  expect_refusal("echo 1 0 40 | dnamamba classify -m m - --reference g.fa", 1,
                 "contig '1' is not in g.fa, which starts with 'c0'");
  expect_refusal("printf 'id,label\\n1-Mar,x' | dnamamba classify -m m - --reference g.fa", 1,
                 "has no sequence '1-Mar'");
}

TEST_F(Tables, NoRowOrColumnIsTakenForAnother) {
  write("g.fa", ">c\n" + random_dna(100, 1));
  const auto embed = [&](const std::string& table) -> std::string {
    write("t", table);
    return "dnamamba embed t --reference g.fa --strand forward";
  };
  const std::string minus = succeed(embed("c\t10\t50\tx\t0\t-\n"));
  for (const char* same :
       {"c\t10\t50\t\t\t- \n", "c 10 50 Val 0 -\n", "#strand,chrom,chromStart,chromEnd\n-,c,10,50\n"})
    EXPECT_EQ(succeed(embed(same)), minus) << same;
  EXPECT_NE(succeed(embed("c\t10\t50\n")), minus);
  expect_refusal(embed("c\t-20\t50\nc\t10\t50\n"), 1, "line 1: expected a BED row");
  expect_refusal(embed("seqnames\tstart\tend\twidth\nc\t10\t50\t41\n"), 1, "line 1: expected a BED row");
  EXPECT_EQ(succeed(embed("gene,sequence,split\ng1,,fold1\ng2,NA,\ng3,ACG,\n") + " | cut -f 1,3 | xargs"),
            "id end 1 0 2 0 3 3\n");
}

TEST_F(Tables, OneLongRowLeavesTheStepsAsTheyWere) {
  write_classes();
  succeed("echo " + random_dna(2000, 1) + ",rich >> train.csv");
  succeed(finetune("--valid test.csv --epochs 1 --batch-tokens 256 --patience 20 -o m"));
  EXPECT_EQ(metrics("m").size(), 29);
}

TEST_F(Tables, AProbeLeavesTheBackboneAlone) {
  write_classes();
  succeed(pretrain("--tokens 4Ki -o base"));
  succeed("dnamamba finetune --table train.csv -m base --freeze --strand both -o probe");
  EXPECT_EQ(read("probe/model.safetensors"), read("base/model.safetensors"));
  EXPECT_GT(evaluate("-m probe --table test.csv").at("auroc"), 0.9);
}

TEST_F(Tables, ARunThatGetsWorseStopsAndKeepsItsBestWeightsEvenIfResumed) {
  write_classes();
  // Its labels are the wrong way round, so learning only does harm.
  write_rows("dev.csv", "sequence,label", 40, 1000, [](double gc) { return gc < 0.5 ? "rich" : "poor"; });
  const std::string options = "--valid dev.csv --patience 3 --epochs 3 --lr 2e-3 --from-scratch --layers 1 --width 16";
  succeed("dnamamba finetune --table train.csv -o whole " + options);
  double best = -1;
  const std::vector<io::Json> lines = metrics("whole");
  for (const io::Json& line : lines) best = std::max(best, line.value("valid_mcc", -1.0));
  EXPECT_LT(lines.size(), 20);
  EXPECT_LT(lines.back().at("kept_step"), lines.back().at("step"));
  EXPECT_NEAR(evaluate("-m whole --table dev.csv").at("mcc"), best, 1e-6);
  EXPECT_EQ(shell("dnamamba finetune --table train.csv -o parts --stop-after 0.001s " + options).code, 75);
  EXPECT_EQ(shell("dnamamba finetune --table train.csv -o parts --stop-after 0.001s --resume " + options).code, 75);
  succeed("dnamamba finetune --table train.csv -o parts --resume " + options);
  EXPECT_EQ(read("parts/model.safetensors"), read("whole/model.safetensors"));
}

TEST_F(Tables, DoubtfulLabelsAreErrorsOrWarnings) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sequence,label\nACGT,a\nGGCC,\n", "line 3: it has no label"},
      {"sequence,label\nACGT,a\nGGCC,a\n", "every row has the label 'a'"},
      {"sequence,label\nACGT,a\nGGCC,a|b\n", "looks like several labels"},
      {"id,sequence,label\nx,ACGT,a\nx,ACGT,b\n", "line 3: 'x' has another label on line 2"},
      {"sequence,label\nACGT,a\nMKLV,b\n", "line 3: "},
      {"sequence,activity\nACGT,a\n", "no column of labels"},
      {"sequence,label,split\nACGT,a,train\nGGCC,b,valid\n", "no training row has its label, 'b'"},
      {"ACGT,a\nGGCC,b\n", "expected CSV or TSV with the columns sequence and label"}};
  for (const auto& [text, message] : cases) {
    write("train.csv", text);
    expect_refusal(finetune("-o m"), 1, message);
  }
  write("train.csv", "sequence,label\nACGT,1|0|1\n");
  expect_refusal(finetune("--task multi-label -o m"), 1, "repeats a label");
  write("train.csv", "sequence,label\nACGT,Pos\nGGCC,pos\nNN,pos\n");
  write("dev.csv", "sequence,label\nGGCC,pos\nACGT,Pos\n");
  expect_refusal(finetune("--valid dev.csv -o m"), 1, "line 3: the label 'pos' (2 rows) is nearly 'Pos'");
  const Run run = shell(finetune("--valid dev.csv --exact-labels -o m"));
  EXPECT_EQ(run.code, 0);

  EXPECT_THAT(run.err, HasSubstr("also trained on, for 2 held-out rows"));
  EXPECT_THAT(run.err, HasSubstr("left out 1 row"));
}

TEST_F(Tables, EvaluateRepeatsWhatTrainingOnGenomesValidated) {
  succeed(pretrain("--tokens 64Ki -o base"));
  EXPECT_NEAR(evaluate("-m base --split valid").at("bits_per_base"), metrics("base").back()["valid_bits_per_base"],
              1e-5);
  EXPECT_GT(evaluate("-m base gc.fa").at("bits_per_base"), 2);
  succeed(
      "dnamamba finetune -m base --class at=at.fa --class gc=gc.fa --tokens 32Ki --batch-tokens 1Ki --lr 1e-2 -o m");
  const auto swapped = evaluate("-m m --class gc=at.fa --class at=gc.fa");
  EXPECT_LT(swapped.at("mcc"), -0.9);
  EXPECT_GT(evaluate("-m m --split valid").at("mcc"), 0.9);
  expect_refusal("dnamamba evaluate -m m --split test", 1, "kept no test part");
}

TEST_F(Tables, AMaskedModelLearnsFromBothSidesAndRefusesCausalJobs) {
  // Each base is repeated, so only the one after it tells what the first of a pair is.
  std::string pairs;
  for (const char base : random_dna(10000, 1)) pairs.append(2, base) += 'N';
  write("pairs.fa", ">p\n" + pairs);
  succeed("dnamamba pretrain pairs.fa --objective masked --equivariant --tokens 256Ki -o masked" + std::string(kTiny));
  EXPECT_LT(evaluate("-m masked --split valid").at("bits_per_masked_base"), 0.8);
  write("forward.fa", ">r\n" + random_dna(50, 2));
  write("reverse.fa", ">r\n" + reverse_complement(random_dna(50, 2)));
  expect_same_table(succeed("dnamamba embed -m masked forward.fa --precision fp32 --batch-tokens 16"),
                    succeed("dnamamba embed -m masked reverse.fa --precision fp32"), 1e-4);
  expect_same_table(succeed("dnamamba embed -m masked forward.fa --pool last"),
                    succeed("dnamamba embed -m masked reverse.fa --pool last"), 1e-4);
  write_classes();
  succeed("dnamamba finetune --table train.csv -m masked --lr 1e-2 -o m");
  EXPECT_GT(evaluate("-m m --table test.csv").at("mcc"), 0.85);
  expect_refusal("dnamamba score -m masked forward.fa", 1, "needs a causal model");
  expect_refusal("dnamamba generate -m masked", 1, "needs a causal model");
  expect_refusal("dnamamba finetune --table train.csv -m masked --kmers -o k", 2, "for causal models");
  expect_refusal("dnamamba pretrain at.fa -m masked --objective causal", 2, "is a masked model");
}

TEST_F(Tables, ANearTwinOfALabelIsAnErrorThatNamesItsRow) {
  const auto outcome = [&](const std::string& common, const std::string& rare) {
    write_rows("train.csv", "sequence,label", 40, 0, [&](double gc) { return gc > 0.5 ? common : "other"; });
    return shell(fmt::format("rm -rf m; echo 'ACGTTGCA,{}' >> train.csv; {}", rare, finetune("--epochs 0.1 -o m"))).err;
  };
  for (const auto& [common, rare] : {std::pair{"closed", "closed."},
                                     {"closed", "clsoed"},
                                     {"non-coding", "non coding"},
                                     {"promoter", "promoters"},
                                     {"benign", "benign)"},
                                     {"BENIGN", "BENING"},
                                     {"enhancer", "Enhacer"},
                                     {"neg", "nge"}})
    EXPECT_THAT(outcome(common, rare),
                HasSubstr(fmt::format("line 42: the label '{}' (1 row) is nearly '{}' (20 rows)", rare, common)));
  for (const auto& [common, rare] : {std::pair{"CD4+", "CD4-"},
                                     {"H3K4me1", "H3K4me3"},
                                     {"LINE", "SINE"},
                                     {"mRNA", "rRNA"},
                                     {"type_a", "type_b"},
                                     {"1", "-1"}})
    EXPECT_THAT(outcome(common, rare), HasSubstr("3 labels"));
}

TEST_F(Tables, OverlappingKmersAreOneSequence) {
  const std::string sequence = random_dna(50, 1);
  const auto score = [&](size_t k, size_t stride, const std::string& more = "") {
    std::string words;
    for (size_t start = 0; start + k <= sequence.size(); start += stride) words += sequence.substr(start, k) + ' ';
    write("t.tsv", "sequence\tlabel\n" + words + "\t1\n" + more);
    return "dnamamba score t.tsv --precision fp32";
  };
  const std::string whole = succeed(score(50, 1));
  for (const auto& [k, stride] : {std::pair{6, 1}, {3, 1}, {6, 2}, {12, 1}, {10, 10}, {5, 5}})
    EXPECT_EQ(succeed(score(k, stride)), whole) << k;
  EXPECT_EQ(parse_table(succeed(score(3, 1, "AAA AAA AAA\t0\n"))).at(1).at("length"), "5");
  EXPECT_EQ(parse_table(succeed(score(5, 5, "AAAAA AAAAA\t0\n"))).at(1).at("length"), "10");
  expect_refusal(score(3, 1, "ACG TTT\t0\n"), 1, "line 3: earlier rows are overlapping k-mers");
}

}  // namespace
}  // namespace dnamamba::test
