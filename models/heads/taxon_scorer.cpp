#include "models/heads/taxon_scorer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "io/sequence/lineage.hpp"

namespace dnamamba::models {
namespace {

constexpr size_t kGates = TaxonScorer::kGates, kFeatures = TaxonScorer::kFeatures;
constexpr size_t kCounts = kFeatures - io::kMainRanks.size() - 1;  // the other features say the rank
// Where each part of the weights starts.
constexpr size_t kFeatureWeights = 0, kGateWeights = kFeatures * kGates, kGainWeights = kGateWeights + kGates,
                 kPriors = kGainWeights + 2;

// log(1 + count), for a whole number.
float log_of_count(float count) {
  static const auto small = [] {
    std::array<float, 64> logs{};
    for (size_t i = 0; i < logs.size(); ++i) logs[i] = std::log(static_cast<float>(1 + i));
    return logs;
  }();
  return count < static_cast<float>(small.size()) ? small[static_cast<size_t>(count)] : std::log(1 + count);
}

// Some of a hit clade's features depend on the clades around it.
struct Surroundings {
  float above = 0;       // hits of its ancestors themselves
  float best_below = 0;  // the most that one path down from it gathers, less its own
  float best_child = 0, second_child = 0;
};

std::vector<Surroundings> surroundings_of(const std::vector<io::HitCounts::Clade>& clades) {
  std::vector<Surroundings> all(clades.size());
  for (size_t i = 1; i < clades.size(); ++i)
    all[i].above = all[clades[i].parent].above + clades[clades[i].parent].direct;
  for (size_t i = clades.size(); i-- > 1;) {
    Surroundings& parent = all[clades[i].parent];
    parent.best_below = std::max(parent.best_below, all[i].best_below + clades[i].direct);
    parent.second_child = std::max(parent.second_child, std::min(parent.best_child, clades[i].hits));
    parent.best_child = std::max(parent.best_child, clades[i].hits);
  }
  return all;
}

}  // namespace

// One read's forward pass, with what its backward pass needs.
struct TaxonScorer::Pass {
  struct HitClade {
    uint32_t place = 0;  // among the candidates
    std::array<float, kCounts> counts{};
    std::array<float, kGates> hidden{};
  };

  const TaxonScorer& scorer;
  std::span<const float> weights;
  const ScorerInput& input;
  // A record that is longer than any in training is scored as one piece of its average content.
  float scale = std::min(1.F, static_cast<float>(scorer.context_) / static_cast<float>(input.hits.bases));
  float log_length = std::log(scale * static_cast<float>(input.hits.bases) / 512);
  float gain = std::exp(log_length * (weights[kGainWeights] + log_length * weights[kGainWeights + 1]));
  Candidates candidates;
  std::vector<HitClade> hit_clades;

  // Until `normalise`, a candidate's log_in_parent is its logit.
  void forward() {
    const std::vector<io::HitCounts::Clade>& clades = input.hits.clades;
    candidates.reserve(scorer.modelled_.size() + clades.size());
    candidates = scorer.modelled_;
    for (size_t i = 1; i < candidates.size(); ++i) {
      const size_t slot = scorer.slots_[i];
      candidates[i].log_in_parent = weights[kPriors + slot] + gain * input.outputs[kGates + slot];
    }
    hit_clades.resize(clades.size());
    const std::vector<Surroundings> around = surroundings_of(clades);
    for (size_t i = 1; i < clades.size(); ++i) {
      HitClade& own = hit_clades[i];
      own.place = scorer.places_[clades[i].taxon];
      if (own.place == kNoPlace) {
        own.place = static_cast<uint32_t>(candidates.size());
        candidates.push_back({clades[i].taxon, hit_clades[clades[i].parent].place});
      }
      own.counts = counts_of(clades[i], around[i], around[clades[i].parent]);
      candidates[own.place].log_in_parent += logit_of(own);
    }
    normalise();
  }

  [[nodiscard]] std::array<float, kCounts> counts_of(const io::HitCounts::Clade& clade, const Surroundings& around,
                                                     const Surroundings& of_parent) const {
    const auto size = [&](float count) { return scale == 1 ? log_of_count(count) : std::log(1 + scale * count); };
    const auto kmers = static_cast<float>(input.hits.kmers_at(clade.density)),
               bases = static_cast<float>(input.hits.bases);
    const float path = clade.direct + around.best_below, lineage = path + around.above;
    const float sibling = clade.hits == of_parent.best_child ? of_parent.second_child : of_parent.best_child;
    const float elsewhere = input.hits.clades[0].hits - clade.hits - around.above;
    return {size(path),
            size(clade.hits - path),
            size(around.above),
            size(sibling),
            size(elsewhere),
            size(clade.short_blocks),
            size(clade.long_blocks),
            size(kmers) - 3,
            2 * std::sqrt(std::min(1.F, path / kmers)),
            2 * std::sqrt(std::min(1.F, lineage / kmers)),
            static_cast<float>(std::countr_zero(static_cast<uint32_t>(clade.density)) - 3) / 2,
            2 * clade.long_blocks / std::max(clade.long_blocks, std::ceil(bases / io::HitCounts::kLongBlock)),
            2 * clade.hits / (clade.hits + elsewhere),
            clade.direct / clade.hits,
            clade.repeats / clade.hits,
            scorer.is_sampled_[clade.taxon] ? 2.F : 0.F};
  }

  [[nodiscard]] size_t row_of_rank(const HitClade& clade) const {
    return kFeatureWeights + (kCounts + scorer.ranks_[candidates[clade.place].taxon]) * kGates;
  }

  float logit_of(HitClade& clade) const {
    std::array<float, kGates> hidden;
    const float* rank = &weights[row_of_rank(clade)];
    for (size_t j = 0; j < kGates; ++j) hidden[j] = input.outputs[j] + rank[j];
    // About half of the counts are 0.
    uint32_t others = 0;
    for (size_t feature = 0; feature < kCounts; ++feature) others |= (clade.counts[feature] != 0 ? 1U : 0U) << feature;
    for (; others != 0; others &= others - 1) {
      const size_t feature = std::countr_zero(others);
      const float* row = &weights[kFeatureWeights + feature * kGates];
#pragma GCC unroll 8
      for (size_t j = 0; j < kGates; ++j) hidden[j] += clade.counts[feature] * row[j];
    }
    for (size_t j = 0; j < kGates; ++j) clade.hidden[j] = std::max(hidden[j], 0.F);
    for (size_t j = 0; j < kGates; ++j) hidden[j] = clade.hidden[j] * weights[kGateWeights + j];
    return std::reduce(hidden.begin(), hidden.end());
  }

  void normalise() {
    // For each parent, the largest logit, and then the sum of the exponentials over that one's.
    std::vector<std::pair<float, float>> sums(candidates.size());
    const std::span<Candidate> children = std::span(candidates).subspan(1);
    for (const Candidate& child : children)
      sums[child.parent].first = std::max(sums[child.parent].first, child.log_in_parent);
    for (Candidate& child : children) {
      child.probability = std::exp(child.log_in_parent - sums[child.parent].first);
      sums[child.parent].second += child.probability;
    }
    for (size_t i = 0; i < candidates.size(); ++i) {
      auto& [largest, sum] = sums[i];
      // A leaf, or a parent whose children's exponentials all underflow, leaves everything to "other".
      if (sum == 0) {
        sum = 1;
        continue;
      }
      sum += std::exp(-largest);
      candidates[i].log_other = -largest - std::log(sum);
    }
    for (Candidate& child : children) {
      child.log_in_parent += candidates[child.parent].log_other;
      child.probability *= candidates[child.parent].probability / sums[child.parent].second;
    }
  }

  // With d_c the gradient of logit(c), and h the hidden layer:
  //   d_prior_c = d_c   d_output_c = d_c·gain   d_v = Σ d_c·h_c   d_h_c = d_c·v where h_c > 0
  //   d_gates = Σ d_h_c   d_W = Σ d_h_c ⊗ features(c)
  void backward(std::span<const float> d_logits, std::span<float> d_weights, std::span<float> d_outputs) const {
    for (size_t i = 1; i < scorer.modelled_.size(); ++i) {
      const size_t slot = scorer.slots_[i];
      d_weights[kPriors + slot] += d_logits[i];
      d_outputs[kGates + slot] += d_logits[i] * gain;
      const float d_exponent = d_logits[i] * gain * input.outputs[kGates + slot];
      d_weights[kGainWeights] += d_exponent * log_length;
      d_weights[kGainWeights + 1] += d_exponent * log_length * log_length;
    }
    for (size_t i = 1; i < hit_clades.size(); ++i) {
      const HitClade& clade = hit_clades[i];
      const float d_logit = d_logits[clade.place];
      if (d_logit == 0) continue;
      std::array<float, kGates> d_hidden;
      for (size_t j = 0; j < kGates; ++j) {
        d_hidden[j] = clade.hidden[j] > 0 ? d_logit * weights[kGateWeights + j] : 0;
        d_weights[kGateWeights + j] += d_logit * clade.hidden[j];
        d_outputs[j] += d_hidden[j];
        d_weights[row_of_rank(clade) + j] += d_hidden[j];
      }
      for (size_t feature = 0; feature < kCounts; ++feature) {
        float* d_row = &d_weights[kFeatureWeights + feature * kGates];
        for (size_t j = 0; j < kGates; ++j) d_row[j] += clade.counts[feature] * d_hidden[j];
      }
    }
  }
};

TaxonScorer::TaxonScorer(const Card& card)
    : taxonomy_(card.taxonomy()),
      modelled_(1),
      slots_(1),
      places_(taxonomy_.size(), kNoPlace),
      ranks_(taxonomy_.size()),
      is_sampled_(taxonomy_.size()),
      context_(card.context.value()) {
  std::vector<int64_t> whole(taxonomy_.size());
  std::fill_n(whole.begin() + 1, taxonomy_.class_count(), 1);
  for (const size_t taxon : card.index->sampled) whole[taxon] = 0;
  whole = taxonomy_.clade_sums(std::move(whole));
  for (size_t taxon = 0; taxon < taxonomy_.size(); ++taxon) {
    std::optional<size_t> rank =
        taxonomy_.is_class(taxon) ? io::kMainRanks.size() - 1 : io::main_rank(taxonomy_[taxon].rank);
    // A group that is grafted on beside the domains must win against them as they do against each other.
    if (taxonomy_.parent(taxon) == io::Taxonomy::kRoot && !taxonomy_.is_class(taxon)) rank = 0;
    ranks_[taxon] = static_cast<uint8_t>(rank.value_or(io::kMainRanks.size()));
    is_sampled_[taxon] = whole[taxon] == 0;
  }
  places_[io::Taxonomy::kRoot] = 0;
  for (const size_t taxon : card.index->modelled) {
    const size_t slot = slot_count_++;
    // Once the index holds the whole genome of a class, a read needs a hit to be called that class.
    if (taxonomy_.is_class(taxon) && !is_sampled_[taxon]) continue;
    places_[taxon] = static_cast<uint32_t>(modelled_.size());
    modelled_.push_back({static_cast<uint32_t>(taxon), places_[taxonomy_.parent(taxon)]});
    slots_.push_back(slot);
  }
}

Derivation TaxonScorer::declare(const ParameterScope& scope) const {
  // Evidence from composition starts by growing about as the root of the length.
  const Initialiser gain{Initialiser::Draw::ramp, 0.4, -0.4};
  return Derivation::side_by_side({scope.add("features", {kFeatures, kGates}, Role::exact, normal(0.3)).reshaped(1, -1),
                                   scope.add("gates", {kGates}, Role::exact, normal(0.2)),
                                   scope.add("gain", {2}, Role::exact, gain),
                                   scope.add("priors", {static_cast<int64_t>(slot_count_)}, Role::exact, constant(0))});
}

Candidates TaxonScorer::score(std::span<const float> weights, const ScorerInput& input) const {
  Pass pass{*this, weights, input};
  pass.forward();
  return std::move(pass.candidates);
}

double TaxonScorer::loss(std::span<const float> weights, const ScorerInput& input, size_t taxon,
                         std::span<float> d_weights, std::span<float> d_outputs) const {
  Pass pass{*this, weights, input};
  pass.forward();
  const Candidates& candidates = pass.candidates;
  const size_t target = lowest_holding(candidates, taxonomy_, taxon);
  std::vector<bool> is_on_path(candidates.size());
  is_on_path[0] = true;
  double log_probability = candidates[target].log_other;
  for (size_t place = target; place != 0; place = candidates[place].parent) {
    is_on_path[place] = true;
    log_probability += candidates[place].log_in_parent;
  }
  std::vector<float> d_logits(candidates.size());
  for (size_t i = 1; i < candidates.size(); ++i) {
    if (is_on_path[candidates[i].parent])
      d_logits[i] = std::exp(candidates[i].log_in_parent) - (is_on_path[i] ? 1.F : 0.F);
  }
  pass.backward(d_logits, d_weights, d_outputs);
  return -log_probability;
}

size_t lowest_holding(const Candidates& candidates, const io::Taxonomy& taxonomy, size_t taxon) {
  for (;; taxon = taxonomy.parent(taxon)) {
    const auto found = std::ranges::find(candidates, taxon, &Candidate::taxon);
    if (found != candidates.end()) return found - candidates.begin();
  }
}

}  // namespace dnamamba::models
