#include "experiments/copy_baseline.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "experiments/composition_baselines.hpp"
#include "io/sequence/windows.hpp"

namespace dnamamba::experiments {
namespace {

constexpr int64_t kOrder = 11;
constexpr size_t kRanks = std::tuple_size_v<io::CopyHints>, kGrades = io::kCopyHintValues / io::kBaseCount;

}  // namespace

CopyBaseline::CopyBaseline(const io::Genome& genome, const io::Intervals& training)
    : genome_(genome), chains_(kOrder + 1) {
  std::vector<double> counts = count_words(genome, training, kOrder + 1);
  for (int64_t order = kOrder; order >= 0; --order) {
    chains_[order] = log_probabilities_of_last(counts);
    // The oldest base is the highest digit.
    const size_t shorter = counts.size() / io::kBaseCount;
    for (size_t word = shorter; word < counts.size(); ++word) counts[word % shorter] += counts[word];
    counts.resize(shorter);
  }
}

void CopyBaseline::learn_to_copy(const io::Intervals& training, int64_t length) {
  constexpr int64_t kBases = int64_t{1} << 23U;
  copies_ = true;
  weights_.assign(kRanks * kRanks * kGrades, 0);
  const io::Intervals windows = io::tile_windows(genome_, training, length, 1, kBases).windows;
  for (const double rate : {1e-2, 1e-3}) read(windows, rate);
}

double CopyBaseline::bits_per_base(const io::Intervals& intervals, int64_t length) {
  return read(io::tile_windows(genome_, intervals, length, 1, std::numeric_limits<int64_t>::max()).windows, 0);
}

double CopyBaseline::read(const io::Intervals& windows, double rate) {
  double bits = 0, scored = 0;
  for (const io::Interval& window : windows) {
    std::vector<io::Token> tokens(window.range.length());
    genome_.bases(window).write_tokens(window.range, io::Strand::forward, tokens.data());
    const auto hints = copies_ ? io::find_copy_hints(tokens) : std::vector<io::CopyHints>(tokens.size());
    size_t word = 0, known = 0;
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      known = tokens[i] == io::kTokenN ? 0 : std::min<size_t>(known + 1, kOrder);
      word = word * io::kBaseCount + (tokens[i] - io::kTokenA) % io::kBaseCount;
      if (tokens[i + 1] == io::kTokenN) continue;
      const std::vector<double>& chain = chains_[known];
      std::array<double, io::kBaseCount> odds{};
      std::copy_n(&chain[word * io::kBaseCount % chain.size()], odds.size(), odds.begin());
      const std::span<const io::CopyHint> copies(hints[i].begin(), std::ranges::find(hints[i], 0));
      const auto weight_of = [&](size_t rank) -> double& {
        return weights_[((copies.size() - 1) * kRanks + rank) * kGrades + io::grade_of(copies[rank])];
      };
      for (size_t rank = 0; rank < copies.size(); ++rank) odds[io::base_of(copies[rank])] += weight_of(rank);
      double total = 0;
      for (double& each : odds) total += each = std::exp(each);
      const int next = tokens[i + 1] - io::kTokenA;
      bits -= std::log2(odds[next] / total);
      ++scored;
      for (size_t rank = 0; rank < copies.size(); ++rank) {
        const int base = io::base_of(copies[rank]);
        weight_of(rank) += rate * ((base == next ? 1 : 0) - odds[base] / total);
      }
    }
  }
  return bits / scored;
}

}  // namespace dnamamba::experiments
