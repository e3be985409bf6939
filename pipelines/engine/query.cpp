#include "pipelines/engine/query.hpp"

#include <algorithm>
#include <cmath>

namespace dnamamba::pipelines {

int64_t Result::length() const {
  int64_t count = 0;
  for (const SequenceView& mate : query.mates) count += mate.length();
  return count;
}

int64_t Result::known_bases() const {
  int64_t count = 0;
  for (const SequenceView& mate : query.mates) count += mate.known_bases();
  return count;
}

std::vector<double> Result::mean(const std::function<void(std::vector<double>&)>& transform) const {
  std::vector<double> result(strand_count > 1 ? strands[0].values.size() : 0);
  for (size_t strand = 0; strand < strand_count; ++strand) {
    std::vector<double> values = strands[strand].values;
    for (double& value : values) value /= static_cast<double>(strands[strand].positions);
    if (transform) transform(values);
    if (strand_count == 1) return values;
    for (size_t i = 0; i < result.size(); ++i) result[i] += values[i] / static_cast<double>(strand_count);
  }
  return result;
}

std::vector<double> Result::class_probabilities() const {
  return mean([](std::vector<double>& logits) {
    const double largest = *std::max_element(logits.begin(), logits.end());
    double total = 0;
    for (double& value : logits) total += value = std::exp(value - largest);
    for (double& value : logits) value /= total;
  });
}

std::vector<float> Result::embedding(int64_t width) const {
  std::vector<float> vector(width, NAN);
  if (known_bases() > 0) std::ranges::copy(mean(), vector.begin());
  return vector;
}

std::optional<double> Result::log_likelihood() const {
  const auto scored = static_cast<double>(known_bases());
  return scored > 0 ? std::optional(mean()[0] * scored) : std::nullopt;
}

}  // namespace dnamamba::pipelines
