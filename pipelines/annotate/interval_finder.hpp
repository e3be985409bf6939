#pragma once

#include <map>

#include "models/heads/base_outputs.hpp"
#include "pipelines/engine/overlapping_windows.hpp"

namespace dnamamba::pipelines {

struct FoundInterval {
  io::Range range;
  size_t of_class = 0;
  std::optional<io::Strand> strand;
  double probability = 0;  // the mean of its bases'
};

// The stretches in which a class has at least that probability; for a gene model, its sites.
class IntervalFinder {
 public:
  // The card must outlive it.
  IntervalFinder(const models::Card& card, double confidence);

  // Those that are now certain, in the order of their starts. A query's last run gives all that are left.
  std::vector<FoundInterval> add(const ValueRun& run);

 private:
  struct Followed {
    models::BaseTrack track;
    io::Range range;  // the interval that may go on; empty if there is none
    double sum = 0;
  };

  void add_base(int64_t position, const float* row);
  void close(Followed& each);

  const models::Card& card_;
  models::BaseOutputs outputs_;
  double confidence_;
  std::vector<Followed> followed_;
  int64_t length_ = 0;
  // By start and column. They wait for those that start before them.
  std::multimap<std::pair<int64_t, int64_t>, FoundInterval> closed_;
};

}  // namespace dnamamba::pipelines
