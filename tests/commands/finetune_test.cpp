// Sample sheets, read errors, decoys and calibration.
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class Finetune : public Workspace {
 protected:
  [[nodiscard]] static std::string finetune(const std::string& more) {
    return "dnamamba finetune --from-scratch --layers 1 --width 16 --length 64 --batch-tokens 1024 --lr 0.02 " + more;
  }

  [[nodiscard]] io::Json card() const { return io::Json::parse(read("finetuned/dnamamba.json")); }
};

TEST_F(Finetune, HoldsOutRegionsAndWholeGenomes) {
  std::string sheet = "class,file,genome,split\n";
  int seed = 10;
  for (const std::string row :
       {"a,1,,", "a,2,,", "a,3,x,", "a,4,x,", "b,5,,", "b,6,,", "c,7,,Valid", "c,8,,test", "c,9,,train"}) {
    write(row.substr(2, 1), ">contig\n" + random_dna(1000, ++seed));
    sheet += row + '\n';
  }
  write("sheet.csv", sheet);
  succeed(finetune("--samples sheet.csv --tokens 2k"));
  std::vector<int> trained, held;
  const io::Json stored = card();
  for (const io::Json& file : stored["provenance"]["data"]) {
    trained.push_back(file["train_bases"]);
    held.push_back(file["valid_bases"]);
  }
  EXPECT_THAT(trained, testing::ElementsAre(900, 900, 0, 0, 900, 900, 0, 0, 1000));
  EXPECT_THAT(held, testing::ElementsAre(100, 100, 1000, 1000, 100, 100, 1000, 0, 0));
}

TEST_F(Finetune, ConfidenceIsCalibratedAtEveryLength) {
  write("low.fa", ">low\n" + random_dna(200000, 11, 0.42));
  write("high.fa", ">high\n" + random_dna(200000, 12, 0.58));
  succeed(finetune("--class low=low.fa --class high=high.fa --min-length 32 --errors mixed --tokens 1200k"));
  std::string reads;
  for (int i = 0; i < 2000; ++i) {
    const bool is_low = i % 2 == 0;
    reads += (is_low ? ">low\n" : ">high\n") + random_dna(i < 1000 ? 25 : 200, 100 + i, is_low ? 0.42 : 0.58) + '\n';
  }
  write("reads.fa", reads);
  for (const std::string strand : {"both", "forward"}) {
    std::map<std::string, double> claimed, right;
    for (const Row& row : parse_table(succeed("dnamamba classify -m finetuned reads.fa --strand " + strand))) {
      claimed[row.at("length")] += std::stod(row.at("best_confidence")) / 1000;
      right[row.at("length")] += row.at("best_label") == row.at("id") ? 0.001 : 0;
    }
    EXPECT_NEAR(claimed["25"], right["25"], 0.05);
    EXPECT_NEAR(claimed["200"], right["200"], 0.03);
    EXPECT_GT(claimed["200"], claimed["25"] + 0.1);
  }
  EXPECT_EQ(parse_table(read("finetuned/calibration.tsv")).at(0).at("called"), "1.0000");
  expect_refusal(
      R"(sed -i 's/"length": 32/"length": 3/' finetuned/dnamamba.json; dnamamba classify -m finetuned reads.fa)", 1,
      "calibration is out of order");
}

// Random sequence with every base doubled.
std::string stuttering_dna(int64_t length, int64_t seed, double gc) {
  std::string dna;
  for (const char letter : random_dna(length / 2, seed, gc)) dna.append(2, letter);
  return dna;
}

TEST_F(Finetune, DecoysLeaveRandomSequenceUnclassified) {
  write("a.fa", ">a\n" + stuttering_dna(40000, 1, 0.25));
  write("g.fa", ">g\n" + stuttering_dna(40000, 2, 0.75));
  succeed(finetune("--class a=a.fa --class g=g.fa --decoys 0.3 --tokens 400k"));
  write("reads.fa", ">a\n" + stuttering_dna(300, 3, 0.25) + "\n>noise\n" + random_dna(300, 4, 0.25));
  const auto rows = parse_table(succeed("dnamamba classify -m finetuned reads.fa"));
  EXPECT_EQ(rows.at(0).at("label"), "a");
  EXPECT_EQ(rows.at(1).at("label") + ' ' + rows.at(1).at("reason"), "unclassified random");
}

TEST_F(Finetune, KmerTablesTravelWithTheModel) {
  write("b.fa", ">b\n" + random_dna(1000, 1));
  write("c.fa", ">c\n" + random_dna(1000, 2));
  // Only memory of the sequences can tell these apart.
  succeed(finetune("--class b=b.fa --class c=c.fa --kmers --tokens 60k --save-precision bf16"));
  const std::string classify = "dnamamba classify -m finetuned --window 50 --confidence 0 <(head -c 803 c.fa)";
  EXPECT_EQ(succeed(classify + " | cut -f 3 | uniq"), "label\nc\n");
  expect_refusal("dnamamba generate -m finetuned", 1, "cannot generate");
  expect_refusal("dnamamba finetune -m finetuned --class b=b.fa --class c=c.fa --kmers --kmer-width 4 -o again", 2,
                 "other k-mer tables");
  expect_refusal("printf x | dd of=finetuned/kmers.safetensors bs=1 seek=9999 conv=notrunc; " + classify, 1,
                 "checksum");
  expect_refusal("rm -r finetuned/{head.safetensors,dnamamba.json,checkpoints}; dnamamba embed -m finetuned c.fa", 1,
                 "no meaning without it");
}

TEST_F(Finetune, SimulatedReadsResumeExactly) {
  write("sheet.csv", "class,file,parent\na,at.fa,x\ng,gc.fa,x\n");
  const std::string run = finetune("--samples sheet.csv --errors ont --decoys 0.1 --kmers --tokens 6k ");
  succeed(run + "-o whole");
  ASSERT_EQ(shell(run + "--stop-after 0.001s").code, 75);
  expect_refusal("sed s/,x/,y/ sheet.csv > other.csv; " +
                     finetune("--samples other.csv --errors ont --decoys 0.1 --kmers --tokens 6k --resume"),
                 1, "--samples");
  succeed(run + "--resume");
  EXPECT_EQ(read("finetuned/dnamamba.json"), read("whole/dnamamba.json"));
  EXPECT_THAT(succeed("dnamamba info -m finetuned"), HasSubstr("name=a parent=x"));
}

TEST_F(Finetune, WarnsOfLikelyMistakesInASheet) {
  write("odd.fa", ">odd\n" + random_dna(9000, 5, 0.2) + random_dna(1000, 6, 0.8));
  write("s.csv", "class,file,parent,taxon\na,odd.fa,x\n#2,at.fa\ng,gc.fa,xx\nx\n");
  EXPECT_THAT(shell(finetune("--samples s.csv --tokens 60k")).err,
              testing::AllOf(HasSubstr("the column 'taxon' is not used"), HasSubstr("line 3 is skipped as a comment"),
                             HasSubstr("the parent 'xx' has no row"), HasSubstr("'a' is hardly ever recognised"),
                             testing::Not(HasSubstr("'g' is hardly"))));
}

TEST_F(Finetune, ASheetsFaultsAreNamedWithTheirLines) {
  for (const auto& [rows, message] : {std::pair{"b,gc.fa,,9.6E+03", "line 3: '9.6E+03' is not a taxid"},
                                      {",gc.fa", "line 3: its class is empty"},
                                      {"A,gc.fa", "line 3: 'A' differs from 'a' only in case"},
                                      {"a,gc.fa,y", "line 3: the parent of 'a' is y here and x in an earlier row"},
                                      {"b\xe9,gc.fa", "must be UTF-8"},
                                      {"\"b\nc\",gc.fa", "'b\\x0ac' must be UTF-8 without tabs or line breaks"},
                                      {"a,gc.fa", "s.csv: it must give files for 2 to"},
                                      {"x,gc.fa", "s.csv: 'x' has genomes and is the parent of 'a'"}}) {
    write("s.csv", std::string("class,file,parent,taxid\na,at.fa,x,5\n") + rows);
    expect_refusal("dnamamba finetune --samples s.csv", 1, message);
  }
  EXPECT_FALSE(exists("finetuned"));
}

using SheetOfGenomes = Workspace;

TEST_F(SheetOfGenomes, TaxaOfOneNameAreToldApartByRank) {
  write("third.fa", ">t\n" + random_dna(9000, 5) + '\n');
  const std::string classes =
      "class,file,parent,rank\nX1 sp1,at.fa,X1,species\nX1 sp2,gc.fa,X1,species\nY sp1,third.fa,Y,species\n"
      "Y,,X1,genus\nX1,,X1,genus\n";
  for (const std::string family : {"X1,,Lachnospirales,family\n", ""}) {
    write("s.csv", classes + family);
    succeed("rm -rf m; dnamamba finetune --samples s.csv --from-scratch --tokens 4k -o m" + std::string(kTiny));
    std::map<std::string, std::string> parents;
    const io::Json card = io::read_json(path("m/dnamamba.json"));
    for (const io::Json& taxon : card["head"]["taxa"]) parents[taxon["name"]] = taxon.value("parent", "");
    EXPECT_EQ(parents["X1 sp2"], "X1");
    EXPECT_EQ(parents["X1"], "X1 (family)");
    EXPECT_EQ(parents["Y"], "X1 (family)");
    EXPECT_EQ(parents["X1 (family)"], family.empty() ? "" : "Lachnospirales");
  }
}

TEST_F(SheetOfGenomes, AModelAtChanceSaysSoAndCallsNothing) {
  write("twin.fa", ">twin\n" + random_dna(20000, 4, 0.2) + '\n');
  write("s.csv", "class,file,parent\none,at.fa,Bacteria\ntwin,twin.fa,Bacteria\n");
  const Run run = shell("dnamamba finetune --samples s.csv --from-scratch --tokens 40k -o m" + std::string(kTiny));
  EXPECT_THAT(run.err, testing::HasSubstr("has learnt nothing"));
  for (const Row& row : parse_table(read("m/calibration.tsv"))) EXPECT_EQ(row.at("precision"), "NA");
  EXPECT_EQ(parse_table(succeed("dnamamba classify -m m at.fa")).at(0).at("label"), "unclassified");
  write("noise.fa", ">n\n" + random_dna(20000, 5) + '\n');
  EXPECT_THAT(shell("dnamamba pretrain noise.fa --tokens 20k" + std::string(kTiny)).err,
              testing::HasSubstr("has learnt nothing"));
  EXPECT_THAT(shell(pretrain("--tokens 40k -o base")).err, testing::Not(testing::HasSubstr("warning")));
}

}  // namespace
}  // namespace dnamamba::test
