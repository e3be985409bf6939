#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "io/sequence/fragment.hpp"
#include "io/sequence/hit_counts.hpp"
#include "pipelines/core/slice.hpp"

namespace dnamamba::pipelines {

// What gets one result: a record, a window of one, or a pair.
struct Query {
  std::vector<SequenceView> mates;                 // on the strand that is read first
  std::shared_ptr<const io::Fragment> origin;      // keeps the bases alive, unless the caller does
  std::string_view artefact;                       // what the screen took all of it for, or empty
  std::shared_ptr<const Supervision> supervision;  // of its one mate, for a model that is asked for targets
  size_t region = 0;                               // its row, where it comes from a BED file
  io::Range whole;                                 // for an overlapping window, the range that it was cut from
  bool wants_bins = true;                          // if not, it gets only its sums
  int64_t number = 0;                              // from 1, among the queries of all shards
};

// Empty at the end.
using QuerySource = std::function<std::optional<Query>()>;

// Sequences on the forward strand that start with the same `shared` bases, which are then read only once.
struct Fork {
  std::vector<SequenceView> sequences;
  int64_t shared = 0;
  const Supervision* supervision = nullptr;
};

struct Result {
  // One strand's output, summed over the positions that count.
  struct Sums {
    std::vector<double> values;
    int64_t positions = 0;
  };

  // What a model with an index makes of one piece alone.
  struct Piece {
    size_t mate = 0;
    io::Range range;
    std::vector<std::pair<uint32_t, float>> taxa;  // those that are not out of the question, parents first
  };

  Query query;
  std::array<Sums, 2> strands;
  size_t strand_count = 1;
  // [bins, outputs] along the query, where they were asked for: sums over the bin's positions and the strands.
  std::vector<float> bins;
  io::HitCounts hits;         // if the model has an index
  std::vector<Piece> pieces;  // then also these, of any mate that was cut

  [[nodiscard]] int64_t length() const;
  [[nodiscard]] int64_t known_bases() const;

  // The mean over strands of each one's mean over positions, after `transform`. Needs a known base.
  [[nodiscard]] std::vector<double> mean(const std::function<void(std::vector<double>&)>& transform = {}) const;
  [[nodiscard]] std::vector<double> class_probabilities() const;
  // Of Output::hidden: the mean, or NaN without a known base.
  [[nodiscard]] std::vector<float> embedding(int64_t width) const;
  // Of Output::log_likelihood: the sum over the known bases, averaged over the strands. Empty without any.
  [[nodiscard]] std::optional<double> log_likelihood() const;
};

}  // namespace dnamamba::pipelines
