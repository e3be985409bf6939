#include "models/heads/base_outputs.hpp"

#include <algorithm>
#include <cmath>

namespace dnamamba::models {
namespace {

void softmax_in_place(std::span<float> logits, float scale) {
  const float largest = std::ranges::max(logits);
  float total = 0;
  for (float& value : logits) total += value = std::exp((value - largest) * scale);
  for (float& value : logits) value /= total;
}

}  // namespace

BaseOutputs::BaseOutputs(const Card& card)
    : task_(card.task), mean_(card.value_mean), deviation_(card.value_deviation) {
  const int64_t each = task_ == Task::genes ? int64_t{kGeneColumns} : std::ssize(card.classes);
  reverse_shift_ = card.stranded ? each : 0;
  width_ = each + reverse_shift_;
  for (size_t i = 0; i < card.classes.size(); ++i) {
    BaseTrack track{.of_class = i, .first_column = static_cast<int64_t>(i)};
    if (task_ == Task::genes) track.first_column += kDonor;
    if (task_ == Task::genes && track.first_column > kStop) track = {i, {}, kCodon, 3};
    if (card.stranded) {
      tracks_.push_back({i, io::Strand::forward, track.first_column, track.columns});
      track = {i, io::Strand::reverse, track.first_column + each, track.columns};
    }
    tracks_.push_back(track);
  }
}

void BaseOutputs::activate(std::span<float> rows, size_t strands) const {
  const float scale = 1 / static_cast<float>(strands);
  if (task_ == Task::signal) {
    for (float& value : rows) value = static_cast<float>(mean_ + deviation_ * value * scale);
  } else if (task_ == Task::intervals) {
    for (float& value : rows) value = 1 / (1 + std::exp(-value * scale));
  } else {
    for (size_t first = 0; first < rows.size(); first += kGeneColumns) {
      softmax_in_place(rows.subspan(first, kNoSite), scale);
      softmax_in_place(rows.subspan(first + kNoSite, kGeneColumns - kNoSite), scale);
    }
  }
}

}  // namespace dnamamba::models
