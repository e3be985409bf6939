// Tracks, and embeddings of regions, layers and single bases, as other programs read them back.
#include "tests/commands/workspace.hpp"

namespace dnamamba::test {
namespace {

using testing::HasSubstr;

class PerBase : public Workspace {
 protected:
  void SetUp() override { write("in.fa", ">a\n" + dna_ + "\n>empty\n>gap\nNNN\n>b\nACGTT\n"); }

  [[nodiscard]] std::string run(const std::string& arguments) const {
    return succeed("dnamamba " + arguments + " --precision fp32");
  }

  [[nodiscard]] std::vector<Row> track(const std::string& options) const {
    std::ignore = run("score in.fa --track t.bedgraph " + options);
    return parse_table("id\tstart\tend\tbits\n" + read("t.bedgraph"));
  }

  std::string dna_ = random_dna(70, 1) + "NNN" + random_dna(50, 2);
};

TEST_F(PerBase, AnUncutTrackAddsUpToTheRecordsScore) {
  const std::vector<Row> bases = track(""), bins = track("--bin 36");
  ASSERT_EQ(bases.size(), 125);
  EXPECT_EQ(bases[70].at("start") + '-' + bases[70].at("end"), "73-74");
  const auto mean = [&](size_t first, size_t end) {
    double sum = 0;
    for (size_t i = first; i < end; ++i) sum += std::stod(bases[i].at("bits"));
    return sum / static_cast<double>(end - first);
  };
  EXPECT_NEAR(mean(0, 120), std::stod(parse_table(run("score in.fa"))[0].at("bits_per_base")), 1e-4);
  ASSERT_EQ(bins.size(), 5);
  EXPECT_NEAR(std::stod(bins[1].at("bits")), mean(36, 70), 2e-4);
  EXPECT_EQ(bins[3].at("end"), "123");
  EXPECT_EQ(track("--strand forward")[0].at("bits"), "2.0000");
}

TEST_F(PerBase, ATrackShowsNoSeamAndLeavesTheTableAlone) {
  write("in.fa", ">repeat\n" + std::string(1000, 'A') + '\n');
  // Where a piece starts, a base costs two bits on one strand.
  const std::vector<Row> bases = track("--context 200"), bins = track("--context 200 --bin 300");
  ASSERT_EQ(bases.size(), 1000);
  ASSERT_EQ(bins.size(), 4);
  double sum = 0;
  for (size_t i = 20; i < 980; ++i) {
    ASSERT_NEAR(std::stod(bases[i].at("bits")), std::stod(bases[i - 1].at("bits")), 0.05) << i;
    sum += i / 300 == 1 ? std::stod(bases[i].at("bits")) : 0;
  }
  EXPECT_NEAR(std::stod(bins[1].at("bits")), sum / 300, 2e-4);
  expect_same_table(run("score in.fa --context 200 --track /dev/null"), run("score in.fa --context 200"), 1e-5);
}

TEST_F(PerBase, PyBigWigReadsTheValuesOfTheBedGraph) {
  std::ignore = track("--context 50");
  succeed(
      "cat in.fa | dnamamba score - --context 50 --precision fp32 --track t.bw && dnamamba score - --track none.bw");
  EXPECT_EQ(python(R"(import pyBigWig
track = pyBigWig.open("t.bw")
rows = [line.split() for line in open("t.bedgraph")]
print(track.chroms(), track.header()["nBasesCovered"], track.stats("gap"))
print(sum(abs(track.values(name, int(start), int(end))[0] - float(bits)) < 1e-4 for name, start, end, bits in rows))
print(pyBigWig.open("none.bw").header()["nBasesCovered"]))"),
            "{'a': 123, 'gap': 3, 'b': 5} 125 [None]\n125\n0\n");
  expect_refusal("dnamamba score in.fa in.fa --track twice.bw", 1, "two records are named 'a'");
  EXPECT_FALSE(exists("twice.bw"));
}

TEST_F(PerBase, NumPyReadsTheMatricesAndTheBasesAverageToTheRecord) {
  write("mean.tsv", run("embed in.fa"));
  std::ignore = run("embed in.fa -o mean.npy");
  std::ignore = run("embed in.fa --pool none -o bases.safetensors --index bases.tsv");
  EXPECT_EQ(python(R"(import json, numpy as np
table = np.genfromtxt("mean.tsv", skip_header=1)[:, 3:-1]
mean = np.load("mean.npy")
print(mean.shape, mean.dtype, np.allclose(mean, table, atol=1e-4, equal_nan=True))
raw = open("bases.safetensors", "rb").read()
size = int.from_bytes(raw[:8], "little")
entry = json.loads(raw[8 : 8 + size])["embeddings"]
bases = np.frombuffer(raw[8 + size :], "<f4").reshape(entry["shape"])
print(entry, np.allclose(np.nanmean(bases[:123], 0), mean[0], atol=1e-4), np.isnan(bases).any(1).sum()))"),
            "(4, 128) float32 True\n{'dtype': 'F32', 'shape': [132, 128], 'data_offsets': [0, 67584]} True 7\n");
  EXPECT_EQ(read("mean.index.tsv"),
            "id\tstart\tend\treason\na\t0\t123\tNA\nempty\t0\t0\tempty\ngap\t0\t3\tall_n\nb\t0\t5\tNA\n");
  EXPECT_THAT(read("bases.tsv"), HasSubstr("\na\t69\t70\tNA\na\t70\t71\tall_n\n"));
}

TEST_F(PerBase, ARegionIsLikeARecordOfItsStrand) {
  write("in.bed", "track name=x\na\t80\t110\tthe peak\t0\t-\na\t5\t25\n");
  write("cut.fa", ">a\n" + reverse_complement(dna_.substr(80, 30)) + "\n>a\n" + dna_.substr(5, 20));
  for (const std::string options : {"--pool last", "--pool none", "--window 16 --layer 3"}) {
    const auto regions = parse_table(run("embed in.fa --regions in.bed --strand forward " + options));
    const auto records = parse_table(run("embed cut.fa --strand forward " + options));
    ASSERT_EQ(regions.size(), records.size());
    ASSERT_FALSE(regions.empty());
    for (size_t i = 0; i < regions.size(); ++i)
      EXPECT_NEAR(std::stod(regions[i].at("e7")), std::stod(records[i].at("e7")), 1e-3) << options << ' ' << i;
    EXPECT_EQ(regions[0].at("name") + regions[0].at("strand") + regions[0].at("end"), "the peak-110");
    EXPECT_EQ(regions.back().at("name") + regions.back().at("strand"), "NA+");
  }
  expect_refusal("dnamamba embed in.fa --regions <(echo a 5 124)", 1, "end 124 is past the 123 bases");
}

TEST_F(PerBase, LayerZeroIsTheBasesOwnEmbedding) {
  write("t.fa", ">t\nACGTT\n");
  const auto input = parse_table(run("embed t.fa --pool none --strand forward --layer 0"));
  const auto first = parse_table(run("embed t.fa --pool none --strand forward --layer 1"));
  EXPECT_EQ(input.at(3).at("e0"), input.at(4).at("e0"));
  EXPECT_NE(first.at(3).at("e0"), first.at(4).at("e0"));
  expect_refusal("dnamamba embed t.fa --layer 13", 2, "from 0 to 12");
  expect_refusal("(echo '>x'; head -c 1100000 /dev/zero | tr '\\0' A) | dnamamba embed - --pool none", 1,
                 "add --window");
}

}  // namespace
}  // namespace dnamamba::test
