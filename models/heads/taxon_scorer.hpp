// From a read's index hits and its pooled outputs to the probability of each taxon. It runs on the host, because each
// read has taxa of its own to score.
//
// The candidates are the modelled taxa, which any read may get, and those that the read hits. Under each candidate p,
// a softmax chooses among its candidate children c and "other", whose logit is 0:
//
//   logit(c) = [c is modelled] (prior_c + gain(bases) · output_c) + [c is hit] v · relu(W features(c) + gates)
//
// The outputs and the gates come from the backbone. W and v are the same for every taxon, so a class costs no weights,
// and no time for a read that does not hit it.
#pragma once

#include <span>
#include <vector>

#include "io/sequence/hit_counts.hpp"
#include "models/format/card.hpp"
#include "models/weights/parameters.hpp"

namespace dnamamba::models {

struct Candidate {
  uint32_t taxon = 0;
  uint32_t parent = 0;    // its place among the candidates
  float probability = 1;  // that the read belongs to the taxon's clade
  float log_other = 0;    // of the chance that it then belongs to none of the candidates below
  float log_in_parent = 0;
};

// Parents first, from the root.
using Candidates = std::vector<Candidate>;

struct ScorerInput {
  std::span<const float> outputs;  // the pooled head's means
  const io::HitCounts& hits;       // of at least one base
};

class TaxonScorer {
 public:
  static constexpr size_t kGates = 32, kFeatures = 25;

  // The card must have an index.
  explicit TaxonScorer(const Card& card);

  [[nodiscard]] const io::Taxonomy& taxonomy() const { return taxonomy_; }
  // What it needs of the pooled head.
  [[nodiscard]] int64_t outputs() const { return static_cast<int64_t>(kGates + slot_count_); }
  // One row with all of its weights.
  [[nodiscard]] Derivation declare(const ParameterScope& scope) const;

  [[nodiscard]] Candidates score(std::span<const float> weights, const ScorerInput& input) const;

  // Minus the log-probability of "other" under the lowest candidate that holds the taxon. It adds to the gradients.
  [[nodiscard]] double loss(std::span<const float> weights, const ScorerInput& input, size_t taxon,
                            std::span<float> d_weights, std::span<float> d_outputs) const;

 private:
  static constexpr uint32_t kNoPlace = ~0U;
  struct Pass;

  io::Taxonomy taxonomy_;
  Candidates modelled_;        // the root is the first
  std::vector<size_t> slots_;  // of each of those among the outputs and priors
  size_t slot_count_ = 1;
  std::vector<uint32_t> places_;  // of each taxon among those
  std::vector<uint8_t> ranks_;
  std::vector<bool> is_sampled_;  // whether the index holds only part of each class in a clade
  int64_t context_;
};

// The place of the lowest that holds the taxon.
size_t lowest_holding(const Candidates& candidates, const io::Taxonomy& taxonomy, size_t taxon);

}  // namespace dnamamba::models
