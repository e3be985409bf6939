// Whether held-out data show that a model has learnt anything.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

namespace dnamamba::pipelines {

enum class Learning : uint8_t { shown, at_chance, too_little_data };

// From the z-scores of some measures on so many cases. A score is NaN where the cases could not have shown anything.
// The level allows for several measures, and for keeping the best of twenty validations.
inline Learning assess_learning(std::span<const double> z_scores, int64_t cases) {
  constexpr double kLevel = 0.0025;
  constexpr int64_t kFewestCases = 12;
  bool could_tell = false;
  for (const double z : z_scores) {
    if (static_cast<double>(z_scores.size()) * std::erfc(z / std::numbers::sqrt2) / 2 < kLevel) return Learning::shown;
    could_tell |= !std::isnan(z);
  }
  return could_tell && cases >= kFewestCases ? Learning::at_chance : Learning::too_little_data;
}

}  // namespace dnamamba::pipelines
