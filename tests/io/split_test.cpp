#include "io/sources/split.hpp"

#include "io/sequence/windows.hpp"
#include "io/sources/genome_loader.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using io::Intervals;
using testing::AllOf;
using testing::HasSubstr;

class Split : public InFolder {
 protected:
  [[nodiscard]] std::string holdout_error(const std::string& bed) const {
    return error_of([&] { io::split_genome(genome_, {.holdout = write("in.bed", bed)}); });
  }

  io::Genome genome_ = genome_of({{"chr1", random_dna(1000, 1)},
                                  {"chr1_alt", random_dna(500, 2)},
                                  {"chr2", random_dna(800, 3) + std::string(300, 'N')},
                                  {"chrM", random_dna(100, 4)}});
};

TEST_F(Split, ByDefaultHoldsOutATenthOfTheKnownBasesAndSkipsCopies) {
  const io::Split split = io::split_genome(genome_, {});
  EXPECT_EQ(split.valid, (Intervals{{2, {710, 800}}, {3, {0, 100}}}));
  EXPECT_EQ(split.train, (Intervals{{0, {0, 1000}}, {2, {0, 710}}, {2, {800, 1100}}}));
  EXPECT_EQ(io::split_genome(genome_, {.keep_alt_contigs = true}).train[1].contig, 1);
}

TEST_F(Split, SpreadsItsValidationOverALargeGenome) {
  const io::Split split = io::split_genome(genome_of({{"big", random_dna(9000000, 1)}}), {});
  EXPECT_EQ(split.valid, (Intervals{{0, {4050000, 4500000}}, {0, {8550000, 9000000}}}));
}

TEST_F(Split, FollowsGlobs) {
  const io::Split split = io::split_genome(genome_, {.valid_contigs = {"chr[2M],chr2"}, .test_contigs = {"*M"}});
  EXPECT_EQ(split.train, (Intervals{{0, {0, 1000}}}));
  EXPECT_EQ(split.valid, (Intervals{{2, {0, 1100}}}));
  EXPECT_EQ(split.test, (Intervals{{3, {0, 100}}}));
  EXPECT_THAT(error_of([&] { io::split_genome(genome_, {.exclude_contigs = {"chrM,7"}}); }),
              AllOf(HasSubstr("'7' matches no contig"), HasSubstr("chr1")));
  EXPECT_THAT(error_of([&] { io::split_genome(genome_, {.valid_contigs = {"*"}}); }),
              HasSubstr("no bases for training"));
}

TEST_F(Split, ReadsBedAsUsersSaveIt) {
  const std::string bed =
      "track name=x\r\nbrowser hide\r\n# note\r\n\r\nchr2\t0\t10\tn\t0\t-\r\nchr1 150 300\r\nchr1\t100\t200";
  const io::Split split = io::split_genome(genome_, {.holdout = write("in.bed", bed)});
  EXPECT_EQ(split.valid, (Intervals{{0, {100, 300}}, {2, {0, 10}}}));
  EXPECT_EQ(split.train, (Intervals{{0, {0, 100}}, {0, {300, 1000}}, {2, {10, 1100}}, {3, {0, 100}}}));
}

TEST_F(Split, RefusesBedThatItWouldHaveToGuessAt) {
  for (const std::string range : {"1e2\t200", "-1\t5", "1,000\t2,000", "5\t5", "9\t3", "0\t1001", "7"}) {
    EXPECT_THAT(holdout_error("chr1\t0\t1\nchr1\t" + range), HasSubstr("in.bed: line 2: ")) << range;
  }
  EXPECT_THAT(holdout_error("7\t0\t5\n"), AllOf(HasSubstr("'7'"), HasSubstr("chr1")));
  EXPECT_THAT(holdout_error("chr1\t0\t5\ttest\nchr1\t5\t9\n"), HasSubstr("label all or none"));
  EXPECT_THAT(holdout_error("# nothing\n"), HasSubstr("no intervals"));
}

TEST_F(Split, RegionsKeepTheirLabelsOrSplitByContig) {
  io::Split split =
      io::split_genome(genome_, {.regions = write("a.bed", "chr1\t0\t600\tTrain\nchr1\t500\t700\tvalid\n")});
  EXPECT_EQ(split.train, (Intervals{{0, {0, 500}}}));
  EXPECT_EQ(split.valid, (Intervals{{0, {500, 700}}}));
  split = io::split_genome(genome_, {.regions = write("b.bed", "chr1\t0\t600\nchr2\t0\t50\nchr2\t90\t120\n")});
  EXPECT_EQ(split.valid, (Intervals{{2, {0, 50}}, {2, {90, 120}}}));
  // No contig is near a tenth here, and these names are no labels.
  split = io::split_genome(genome_,
                           {.regions = write("c.bed", "chrM\t0\t10\tVal\nchr1\t0\t500\tmy test\nchr2\t0\t490\tAla\n")});
  EXPECT_EQ(genome_.known_bases(split.valid), 100);
}

TEST_F(Split, ItsOwnBedReadsBackEvenWhereGenomesShareNames) {
  const io::Genome genome = io::load_genome(
      {write("a b.fa", ">chr1\n" + random_dna(300, 1) + "\n>t\nACGT"), write("c.fa", ">chr1\n" + random_dna(500, 2))});
  const io::Split split = io::split_genome(genome, {.test_contigs = {"t"}});
  const io::Split again = io::split_genome(genome, {.regions = write("split.bed", io::split_bed(genome, split))});
  EXPECT_EQ(split.valid, (Intervals{{0, {270, 300}}, {2, {450, 500}}}));
  EXPECT_EQ(std::tie(again.train, again.valid, again.test), std::tie(split.train, split.valid, split.test));
}

TEST_F(Split, AGenomeNeedsBasesAndDistinctNames) {
  EXPECT_THAT(error_of([&] { io::load_genome({write("g.fa", ">a\nA\n>a x\nC\n")}); }),
              HasSubstr("two contigs are named 'a'"));
  EXPECT_THAT(error_of([&] { io::load_genome({write("g.fa", ">a\nNN\n")}); }), HasSubstr("no A, C, G or T"));
}

TEST(Windows, StayInsideTheirIntervalsAndFollowTheKnownBases) {
  const io::Genome genome = genome_of({{"gappy", std::string(5000, 'N') + random_dna(1000, 1) + std::string(5000, 'N')},
                                       {"plain", random_dna(4000, 2)},
                                       {"short", random_dna(20, 3)}});
  const Intervals intervals{{0, {0, 11000}}, {1, {500, 3500}}, {2, {0, 20}}};
  const io::WindowSampler sampler(genome, intervals);
  std::array<int, 3> counts{};
  for (int64_t i = 0; i < 4020; ++i) {
    io::Random random{i};
    const io::Interval window = sampler.sample(random, 100);
    const io::Range bounds = intervals[window.contig].range;
    ASSERT_TRUE(window.range.start >= bounds.start && window.range.end <= bounds.end);
    ASSERT_EQ(window.range.length(), window.contig == 2 ? 20 : 100);
    ASSERT_GT(genome.known_bases(window), 0);
    ++counts[window.contig];
    const io::Interval strict = sampler.sample(random, 2000, 0.01);
    ASSERT_EQ(genome.known_bases(strict), strict.range.length());
  }
  EXPECT_NEAR(counts[0], 1000, 100);
  EXPECT_NEAR(counts[1], 3000, 100);
}

TEST(Windows, ShrinkWhereGapsLeaveNoRoom) {
  const io::Genome genome = genome_of({{"c", "ACGTNNNNNNACGT"}});
  io::Random random{0};
  EXPECT_EQ(io::WindowSampler(genome, {{0, {0, 14}}}).sample(random, 10, 0).range.length(), 4);
}

TEST(Windows, TilesSkipGapsAndThinOutEvenly) {
  const io::Genome genome = genome_of({{"c", random_dna(15, 1) + std::string(15, 'N') + random_dna(13, 2)}});
  const Intervals whole{{0, {0, 43}}};
  EXPECT_EQ(io::tile_windows(genome, whole, 10, 1, 100).windows,
            (Intervals{{0, {0, 10}}, {0, {10, 20}}, {0, {30, 40}}, {0, {40, 43}}}));
  EXPECT_EQ(io::tile_windows(genome, whole, 10, 0.1, 100).too_many_ns, 2);
  EXPECT_EQ(io::tile_windows(genome, whole, 10, 1, 20).windows, (Intervals{{0, {0, 10}}, {0, {30, 40}}}));
}

}  // namespace
}  // namespace dnamamba::test
