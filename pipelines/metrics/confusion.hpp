#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace dnamamba::pipelines {

// The table grows with their square.
inline constexpr size_t kMostConfusionClasses = 4096;

// Rates are NaN where there is nothing to count.
class Confusion {
 public:
  explicit Confusion(std::vector<std::string> classes);

  void add(size_t truth, size_t call) { ++calls_[truth][call]; }

  [[nodiscard]] int64_t total(size_t truth) const;
  [[nodiscard]] double recall(size_t truth) const;
  [[nodiscard]] double accuracy() const;
  // Over the classes that occurred.
  [[nodiscard]] double mean_recall() const;

  // How far the calls agree with the truths beyond chance: Cohen's kappa over its standard error. NaN with one class.
  [[nodiscard]] double z_score() const;

  // A row for each true class, and a column for each call.
  [[nodiscard]] std::string tsv() const;

 private:
  [[nodiscard]] int64_t count(size_t truth, size_t call) const;

  std::vector<std::string> classes_;
  std::vector<std::map<size_t, int64_t>> calls_;
};

}  // namespace dnamamba::pipelines
