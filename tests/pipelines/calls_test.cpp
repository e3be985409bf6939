// From probabilities to calls, calibration and a sample's reports.
#include <array>
#include <cmath>
#include <cstdio>

#include "io/base/random.hpp"
#include "pipelines/classify/call_format.hpp"
#include "pipelines/classify/reports.hpp"
#include "pipelines/metrics/calibration_fit.hpp"
#include "tests/support/files.hpp"
#include "tests/support/taxonomy.hpp"

namespace dnamamba::test {
namespace {

using pipelines::Prediction;
using testing::HasSubstr;

std::string label_for(const std::vector<double>& probabilities, double threshold) {
  const io::Taxonomy taxonomy = small_taxonomy();
  return taxonomy.label(pipelines::call_taxon(taxonomy, probabilities, threshold).taxon);
}

TEST(Calls, ClimbTheTreeUntilTheyAreSure) {
  const std::vector<double> probabilities{0.6, 0.25, 0.1, 0.05};
  EXPECT_EQ(label_for(probabilities, 0.6), "human");
  EXPECT_EQ(label_for(probabilities, 0.8), "Mammalia");
  EXPECT_EQ(label_for(probabilities, 0.9), "Eukaryota");
  EXPECT_EQ(label_for(probabilities, 0.99), "unclassified");
  EXPECT_DOUBLE_EQ(pipelines::call_taxon(small_taxonomy(), probabilities, 0.8).confidence, 0.85);
}

TEST(Calls, NeedNotLieAboveTheLikeliestClass) {
  EXPECT_EQ(label_for({0.31, 0.31, 0, 0.38}, 0.6), "Mammalia");
  EXPECT_EQ(label_for({0.31, 0.31, 0, 0.38}, 0), "phage");
  EXPECT_EQ(label_for({0, 0.1, 0, 0, 0.9}, 0), "mouse");
  EXPECT_EQ(label_for({0, 0.1, 0, 0, 0.9}, 0.5), "unclassified");
}

TEST(Calls, ATaxonThatHoldsEveryClassIsNoCall) {
  const io::Taxonomy taxonomy(
      {"a", "b", "c"},
      {{"a", "genus"}, {"b", "genus"}, {"genus", "Bacteria"}, {"c", "Bacteria"}, {"Bacteria", "life"}});
  EXPECT_EQ(taxonomy.label(pipelines::call_taxon(taxonomy, std::vector{0.4, 0.3, 0.3}, 0.9).taxon), "unclassified");
  EXPECT_EQ(taxonomy.label(pipelines::call_taxon(taxonomy, std::vector{0.5, 0.45, 0.05}, 0.9).taxon), "genus");
}

TEST(Calls, AConfidenceIsRoundedAsPrintfDoes) {
  const pipelines::Classifier classifier{small_taxonomy()};
  const pipelines::Query query{.origin = std::make_shared<const io::Fragment>()};
  std::vector<double> confidences{0, 1e-30, 1.0 / 128, 3.0 / 128, 0.9999996, 1, 1.0000007};
  io::Random random{1};
  for (int i = 0; i < 1000; ++i) {
    const double tie = (static_cast<double>(random.below(1'000'000)) + 0.5) / 1e6;
    confidences.insert(confidences.end(), {random.uniform(), tie, std::nextafter(tie, 0), std::nextafter(tie, 1)});
  }
  for (const double confidence : confidences) {
    pipelines::Call call;
    call.best = {1, confidence};
    std::array<char, 16> expected{};
    std::snprintf(expected.data(), expected.size(), "\t%.6f\t", confidence);
    ASSERT_THAT(pipelines::call_line({}, classifier, query, call), HasSubstr(expected.data()));
  }
}

// Labels drawn from known probabilities, which are then reported to the power 1 / scale.
std::vector<Prediction> predictions(double scale, int64_t seed) {
  io::Random random{seed};
  std::vector<Prediction> reads(8000);
  for (auto& [label, probabilities] : reads) {
    for (int i = 0; i < 4; ++i) probabilities.push_back(std::exp(8 * random.uniform()));
    models::apply_temperature(probabilities, 1);
    for (double draw = random.uniform(); label < 3 && (draw -= probabilities[label]) > 0;) ++label;
    models::apply_temperature(probabilities, 1 / scale);
  }
  return reads;
}

TEST(Calibration, FindsTheScaleAndKeepsItsPromise) {
  for (const double scale : {0.3, 1.0, 5.0}) {
    const models::AtLength fitted = pipelines::fit_calibration(predictions(scale, 1), 100, small_taxonomy());
    EXPECT_NEAR(fitted.scale / scale, 1, 0.06);
    for (const models::AtThreshold& row : fitted.thresholds) EXPECT_GT(row.precision, row.threshold - 0.005);
    EXPECT_EQ(fitted.at(0).called, 1);
    EXPECT_LT(fitted.at(0.99).called, fitted.at(0.9).called);
  }
}

TEST(Calibration, FewRightAnswersDoNotGiveCertainty) {
  const std::vector<Prediction> reads(18, {0, {0.7, 0.1, 0.1, 0.1}});
  std::vector<double> probabilities = reads[0].probabilities;
  models::apply_temperature(probabilities, pipelines::fit_calibration(reads, 100, small_taxonomy()).scale);
  EXPECT_NEAR(probabilities[0], 0.95, 0.001);
}

TEST(Calibration, AFalsePositiveRateIsThatOfTheWorstClass) {
  std::vector<Prediction> reads(8, {0, {0.7, 0.1, 0.1, 0.1}});
  reads.insert(reads.end(), 2, {0, {0.1, 0.7, 0.1, 0.1}});
  reads.insert(reads.end(), 19, {3, {0.1, 0.1, 0.1, 0.7}});
  reads.insert(reads.end(), 1, {3, {0.1, 0.7, 0.1, 0.1}});
  const models::AtThreshold row = pipelines::fit_calibration(reads, 100, small_taxonomy()).at(0);
  EXPECT_EQ(row.precision, 0.9);
  // The root, human, mouse, yeast, phage, Mammalia and Eukaryota.
  EXPECT_THAT(row.false_positive_rates, testing::ElementsAre(0, 0, 0.2, 0, 0, 0.05, 0.05));
}

TEST(Calibration, InterpolatesInTheLogarithmOfLength) {
  const models::Calibration calibration{{{100, 1, 1}, {400, 1, 3}}};
  for (const auto& [length, scale] : {std::pair{50, 0.5}, {100, 1}, {200, 2}, {400, 3}, {100000, 3}})
    EXPECT_NEAR(calibration.scale(length), scale, 1e-12);
  EXPECT_EQ(calibration.nearest(190), 0);
  EXPECT_EQ(calibration.nearest(210), 1);
}

class Reports : public testing::Test {
 protected:
  void add(const std::string& label, int count) {
    const size_t taxon = classifier_.taxonomy.find(label).value_or(io::Taxonomy::kRoot);
    for (int i = 0; i < count; ++i) composition_.add({{taxon, 1}, "", {{1, 1}}, 100, 100});
  }

  pipelines::Classifier classifier_{
      small_taxonomy(),
      {{{100, 40000, 1, {{0, 1, 1, {0, 1, 1, 1, 1, 1, 1}}, {0.9, 1, 1, {0, 0.02, 0.02, 0, 0, 0, 0}}}}}},
      0.9};
  pipelines::Composition composition_{classifier_};
};

TEST_F(Reports, FollowKrakensLayout) {
  EXPECT_EQ(kraken_report(composition_), "  0.00\t0\t0\tU\t0\tunclassified\n  0.00\t0\t0\tR\t1\troot\n");
  for (const auto& [label, count] :
       {std::pair{"unclassified", 5}, {"human", 1}, {"mouse", 2}, {"Mammalia", 3}, {"yeast", 1}, {"phage", 8}})
    add(label, count);
  EXPECT_EQ(kraken_report(composition_),
            " 25.00\t5\t5\tU\t0\tunclassified\n"
            " 75.00\t15\t0\tR\t1\troot\n"
            " 40.00\t8\t8\tS\t2000000004\t  phage\n"
            " 35.00\t7\t0\tD\t2759\t  Eukaryota\n"
            " 30.00\t6\t3\tC\t40674\t    Mammalia\n"
            " 10.00\t2\t2\tS\t10090\t      mouse\n"
            "  5.00\t1\t1\tS\t9606\t      human\n"
            "  5.00\t1\t1\tD1\t4932\t    yeast\n");
}

TEST_F(Reports, DoubtARateOfZeroFromFewReads) {
  classifier_.calibration.lengths[0].reads = 40;
  add("human", 950);
  add("phage", 50);
  EXPECT_THAT(composition_summary(composition_), HasSubstr("phage  (within"));
}

TEST_F(Reports, FlagOnlySharesWithinTheFalsePositiveRate) {
  add("human", 970);
  add("mouse", 25);
  add("phage", 5);
  EXPECT_EQ(composition_summary(composition_),
            "       %       reads  taxon\n"
            "    0.00           0  unclassified\n"
            "   99.50         995  Mammalia\n"
            "   97.00         970    human\n"
            "    2.50          25    mouse  (within its false-positive rate of up to 2.93%)\n"
            "    0.50           5  phage");
  add("mouse", 25);
  EXPECT_THAT(composition_summary(composition_), testing::Not(HasSubstr("within")));
}

}  // namespace
}  // namespace dnamamba::test
