#include "pipelines/metrics/score_histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dnamamba::pipelines {
namespace {

// A float's exponent and the top ten bits of its mantissa, counted down from those of 1.
constexpr size_t bin_of(float probability) {
  constexpr unsigned kDroppedBits = 13;
  return (std::bit_cast<uint32_t>(1.F) >> kDroppedBits) -
         (std::bit_cast<uint32_t>(std::clamp(probability, 0x1p-24F, 1.F)) >> kDroppedBits);
}

}  // namespace

void ScoreHistogram::add(float probability, bool is_true) {
  if (bins_.empty()) bins_.resize(bin_of(0) + 1);
  ++bins_[bin_of(probability)][is_true ? 1 : 0];
  ++cases_;
  trues_ += is_true ? 1 : 0;
}

double ScoreHistogram::top_k_accuracy() const {
  double hits = 0;
  int64_t room = trues_;
  for (const auto& [falses, trues] : bins_) {
    const int64_t taken = std::min(room, falses + trues);
    if (taken > 0)
      hits += static_cast<double>(taken) * static_cast<double>(trues) / static_cast<double>(falses + trues);
    room -= taken;
  }
  return hits / static_cast<double>(trues_);
}

double ScoreHistogram::average_precision() const {
  double sum = 0, called = 0, hits = 0;
  for (const auto& [falses, trues] : bins_) {
    called += static_cast<double>(falses + trues);
    hits += static_cast<double>(trues);
    if (trues > 0) sum += static_cast<double>(trues) * hits / called;
  }
  return sum / static_cast<double>(trues_);
}

double ScoreHistogram::f1() const {
  if (trues_ == 0) return NAN;
  int64_t called = 0, hits = 0;
  for (size_t bin = 0; bin <= bin_of(0.5F); ++bin) {
    called += bins_[bin][0] + bins_[bin][1];
    hits += bins_[bin][1];
  }
  return 2 * static_cast<double>(hits) / static_cast<double>(called + trues_);
}

}  // namespace dnamamba::pipelines
