#include "pipelines/engine/overlapping_windows.hpp"

#include <algorithm>
#include <utility>

#include "models/heads/base_outputs.hpp"
#include "pipelines/core/stretches.hpp"

namespace dnamamba::pipelines {
namespace {

int64_t overlap_of(std::optional<int64_t> length) { return length.value_or(0) / 4; }

int64_t window_count(io::Range whole, std::optional<int64_t> length) {
  if (!length || whole.length() <= *length) return 1;
  return kernels::ceil_div(whole.length() - overlap_of(length), *length - overlap_of(length));
}

// Where that one of them starts. The first take one base more each.
int64_t window_start(io::Range whole, int64_t overlap, int64_t index, int64_t count) {
  const int64_t strides = whole.length() - overlap;
  return whole.start + index * (strides / count) + std::min(index, strides % count);
}

}  // namespace

QuerySource overlapping_windows(QuerySource wholes, std::optional<int64_t> length, bool keeps_wholes) {
  return [wholes = std::move(wholes), length, keeps_wholes, whole = std::optional<Query>(), next = int64_t{0},
          count = int64_t{0}]() mutable -> std::optional<Query> {
    if (!whole) {
      whole = wholes();
      if (!whole) return std::nullopt;
      whole->whole = whole->mates[0].range;
      next = 0;
      count = window_count(whole->whole, length);
      if (keeps_wholes && count > 1) {
        Query uncut = *whole;
        uncut.wants_bins = false;
        return uncut;
      }
    }
    Query window = *whole;
    const int64_t overlap = overlap_of(length);
    window.mates[0].range = {window_start(window.whole, overlap, next, count),
                             window_start(window.whole, overlap, next + 1, count) + overlap};
    if (++next == count) whole.reset();
    return window;
  };
}

Stitcher::Stitcher(std::optional<int64_t> length, int64_t width, int64_t bin)
    : overlap_(overlap_of(length)), width_(width), bin_(bin) {}

ValueRun Stitcher::add(Result& window) {
  io::Range range = window.query.mates[0].range;
  std::vector<float>& rows = window.bins;
  // A window of N was never run.
  rows.resize(kernels::ceil_div(range.length(), bin_) * width_);
  for (int64_t row = 0; row < std::ssize(tail_) / width_; ++row) {
    const float weight = (static_cast<float>(row) + 0.5F) / static_cast<float>(overlap_);
    for (int64_t i = row * width_; i < (row + 1) * width_; ++i) rows[i] = tail_[i] + weight * (rows[i] - tail_[i]);
  }
  const int64_t held = range.end == window.query.whole.end ? 0 : overlap_;
  tail_.assign(rows.end() - held * width_, rows.end());
  range.end -= held;
  return {window.query, range, std::span(rows).first(rows.size() - tail_.size())};
}

void label_bases(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                 QuerySource source, const ValueSink& sink) {
  constexpr size_t kRowsOfTask = 4096;
  const models::BaseOutputs outputs(prepared.model.card);
  const auto width = static_cast<size_t>(outputs.width());
  Stitcher stitcher(settings.context, outputs.width());
  run_engine(prepared, runtime, settings, overlapping_windows(std::move(source), settings.context), [&](auto results) {
    std::vector<ValueRun> runs;
    for (const auto& result : results) runs.push_back(stitcher.add(*result));
    const auto activate_run = [&](size_t i, size_t /*end*/) {
      const auto activate = [&](size_t first, size_t end) {
        outputs.activate(runs[i].rows.subspan(first, end - first), results[i]->strand_count);
      };
      for_each_stretch(runs[i].rows.size(), activate, kRowsOfTask * width);
    };
    for_each_stretch(runs.size(), activate_run, 1);
    for (const ValueRun& run : runs) sink(run);
  });
}

}  // namespace dnamamba::pipelines
