#include "models/heads/taxon_scorer.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "io/base/random.hpp"
#include "tests/support/open_card.hpp"

namespace dnamamba::test {
namespace {

class TaxonScorer : public testing::Test {
 protected:
  static std::vector<float> draw(io::Random& random, int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random.uniform() - 0.5) / 2;
    return values;
  }

  [[nodiscard]] io::HitCounts draw_hits(io::Random& random) const {
    std::vector<io::Kmer> kmers(5 + random.below(60));
    for (size_t i = 0; i < kmers.size(); ++i) {
      kmers[i].position = static_cast<int32_t>(9 * i);
      if (random.below(5) == 0) kmers[i].add_holder(random.below(std::ssize(taxonomy_)), 8, taxonomy_);
    }
    return {9 * std::ssize(kmers), kmers, taxonomy_};
  }

  io::Taxonomy taxonomy_ = open_card().taxonomy();
  models::TaxonScorer scorer_{open_card()};
  // The features, the gates, the gain and the priors.
  int64_t weight_count_ = int64_t{models::TaxonScorer::kFeatures * models::TaxonScorer::kGates} + 2 + scorer_.outputs();
};

TEST_F(TaxonScorer, ItsOutcomesAddUpToOne) {
  for (int64_t seed = 0; seed < 50; ++seed) {
    io::Random random{seed};
    const std::vector<float> weights = draw(random, weight_count_), outputs = draw(random, scorer_.outputs());
    const io::HitCounts hits = draw_hits(random);
    const models::Candidates candidates = scorer_.score(weights, {outputs, hits});
    std::vector<double> own(taxonomy_.size());
    for (const models::Candidate& each : candidates) own[each.taxon] = each.probability * std::exp(each.log_other);
    const std::vector<double> sums = taxonomy_.clade_sums(own);
    EXPECT_NEAR(sums[io::Taxonomy::kRoot], 1, 1e-5);
    for (const models::Candidate& each : candidates) EXPECT_NEAR(sums[each.taxon], each.probability, 1e-5);
    for (const io::HitCounts::Clade& clade : hits.clades) EXPECT_GT(sums[clade.taxon], 0);
  }
}

TEST_F(TaxonScorer, GradientsMatchFiniteDifferences) {
  for (int64_t seed = 0; seed < 8; ++seed) {
    io::Random random{seed};
    std::vector<float> weights = draw(random, weight_count_), outputs = draw(random, scorer_.outputs());
    const io::HitCounts hits = draw_hits(random);
    const auto truth = static_cast<size_t>(random.below(std::ssize(taxonomy_)));
    std::vector<float> d_weights(weights.size()), d_outputs(outputs.size());
    const double given = scorer_.loss(weights, {outputs, hits}, truth, d_weights, d_outputs);
    const auto loss = [&] {
      const models::Candidates candidates = scorer_.score(weights, {outputs, hits});
      const models::Candidate& target = candidates[models::lowest_holding(candidates, taxonomy_, truth)];
      return -std::log(double{target.probability}) - target.log_other;
    };
    EXPECT_NEAR(given, loss(), 1e-5);
    for (const auto& [values, gradients] : {std::pair{&weights, &d_weights}, {&outputs, &d_outputs}}) {
      double error = 0, size = 0;
      for (size_t i = 0; i < values->size(); ++i) {
        constexpr float kStep = 5e-4F;
        const float value = (*values)[i];
        (*values)[i] = value + kStep;
        const double above = loss();
        (*values)[i] = value - kStep;
        const double slope = (above - loss()) / (2 * kStep);
        (*values)[i] = value;
        error += std::pow(slope - (*gradients)[i], 2);
        size += slope * slope;
      }
      EXPECT_LT(std::sqrt(error / size), 0.02) << seed;
    }
  }
}

TEST_F(TaxonScorer, ChildrenThatAllUnderflowLeaveEverythingToOther) {
  const std::vector<float> weights(weight_count_), outputs(scorer_.outputs(), -1000);
  const models::Candidates candidates = scorer_.score(weights, {outputs, {150, {}, taxonomy_}});
  ASSERT_GT(candidates.size(), 1);
  EXPECT_EQ(candidates[0].log_other, 0);
  for (const models::Candidate& each : std::span(candidates).subspan(1)) EXPECT_EQ(each.probability, 0);
}

TEST_F(TaxonScorer, AClassThatBecomesWholeNeedsAHit) {
  models::Card card = open_card();
  const size_t yeast = card.index->sampled[0];
  card.index->modelled.push_back(yeast);
  const std::vector<float> weights(weight_count_ + 1), outputs(scorer_.outputs() + 1);
  const auto lowest_without_hits = [&] {
    return models::TaxonScorer(card).score(weights, {outputs, {150, {}, taxonomy_}}).back().taxon;
  };
  EXPECT_EQ(lowest_without_hits(), yeast);
  card.index->sampled.clear();
  EXPECT_EQ(lowest_without_hits(), taxonomy_.find("Fungi"));
}

}  // namespace
}  // namespace dnamamba::test
