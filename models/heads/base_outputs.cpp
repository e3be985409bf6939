#include "models/heads/base_outputs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/tile/cpu_fragment_math.hpp"

namespace dnamamba::models {
namespace {

// Calls body(first, count) for each softmax of those rows of one strand's columns.
template <class Body>
void for_each_softmax(float* rows, size_t size, const Body& body) {
  for (size_t first = 0; first < size; first += kGeneColumns) {
    body(rows + first, std::integral_constant<int, kNoSite>());
    body(rows + first + kNoSite, std::integral_constant<int, kGeneColumns - kNoSite>());
  }
}

// A block at a time, so that the exponentials are vectorised.
void activate_genes(std::span<float> rows, float scale) {
  constexpr size_t kBlock = 16 * size_t{kGeneColumns};
  std::array<float, kBlock> block{};
  for (size_t start = 0; start < rows.size(); start += kBlock) {
    const size_t size = std::min(kBlock, rows.size() - start);
    std::copy_n(&rows[start], size, block.data());
    for_each_softmax(block.data(), size, [&](float* logits, auto count) {
      float largest = logits[0];
      for (int i = 1; i < count; ++i) largest = std::max(largest, logits[i]);
      for (int i = 0; i < count; ++i) logits[i] = (logits[i] - largest) * scale;
    });
    kernels::cpu::apply(kernels::cpu::Function::exp, block.data(), kBlock, block.data());
    for_each_softmax(block.data(), size, [](float* weights, auto count) {
      const float total = std::accumulate(weights, weights + count, 0.F);
      for (int i = 0; i < count; ++i) weights[i] /= total;
    });
    std::copy_n(block.data(), size, &rows[start]);
  }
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
    activate_genes(rows, scale);
  }
}

}  // namespace dnamamba::models
