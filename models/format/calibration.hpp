// What a classifier's confidence is worth, as measured on reads simulated from held-out sequence.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/base/json.hpp"

namespace dnamamba::models {

struct AtThreshold {
  double threshold = 0;
  double called = 0;                // the share of all reads
  std::optional<double> precision;  // of those called; empty if none is, or if the model is at chance
  // For each taxon, the largest share of another class's reads that are called within it. Empty for a large tree.
  std::vector<double> false_positive_rates;
};

struct AtLength {
  int64_t length = 0, reads = 0;
  double scale = 1;                     // on the logarithms of the probabilities
  std::vector<AtThreshold> thresholds;  // rising, from 0

  // The highest that is not above it.
  [[nodiscard]] const AtThreshold& at(double threshold) const;
};

// For one choice of strands.
struct Calibration {
  std::vector<AtLength> lengths;  // rising; empty if the model has no calibration

  // Interpolated in the length's logarithm. It falls to 0 below the first length, and stays the last's above that.
  [[nodiscard]] double scale(int64_t length) const;
  // The index of the nearest length.
  [[nodiscard]] size_t nearest(int64_t length) const;

  // For a model at chance, whose few calls may all be right by luck.
  void forget_precision();

  // Throws Error if it is not in order or not for that many taxa.
  static Calibration from_json(const io::Json& json, size_t taxa);
  [[nodiscard]] io::Json to_json() const;
};

// Temperature scaling: raises them to the power `scale`, the inverse temperature, and makes them sum to 1 again.
void apply_temperature(std::vector<double>& probabilities, double scale);

}  // namespace dnamamba::models
