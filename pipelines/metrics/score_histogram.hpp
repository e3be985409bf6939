#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace dnamamba::pipelines {

// Measures of a ranking by probability, for any number of cases. Probabilities within 0.1% of each other may tie.
class ScoreHistogram {
 public:
  void add(float probability, bool is_true);

  [[nodiscard]] int64_t trues() const { return trues_; }
  [[nodiscard]] double prevalence() const { return static_cast<double>(trues_) / static_cast<double>(cases_); }

  // These are NaN without a true case.
  // The share of true cases among the k highest, where k is their number.
  [[nodiscard]] double top_k_accuracy() const;
  [[nodiscard]] double average_precision() const;
  // Of calling those at 0.5 or more.
  [[nodiscard]] double f1() const;

 private:
  std::vector<std::array<int64_t, 2>> bins_;  // the false and the true, from the highest probability down
  int64_t cases_ = 0, trues_ = 0;
};

}  // namespace dnamamba::pipelines
