#include "pipelines/engine/overlapping_windows.hpp"

#include <tbb/parallel_pipeline.h>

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

// Where window `index` of `count` starts. The first windows take one base more each.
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
  constexpr size_t kWindowsInFlight = 8, kRowsOfTask = 4096;
  const models::BaseOutputs outputs(prepared.model.card);
  Stitcher stitcher(settings.context, outputs.width());
  const size_t strands = settings.both_strands ? 2 : 1;
  using Run = std::shared_ptr<ValueRun>;
  const auto activate = [&](Run run) {
    const auto stretch = [&](size_t first, size_t end) {
      outputs.activate(run->rows.subspan(first, end - first), strands);
    };
    for_each_stretch(run->rows.size(), stretch, kRowsOfTask * outputs.width());
    return run;
  };
  // A GPU waits for the sink, so the next windows are made ready beside it.
  run_engine(prepared, runtime, settings, overlapping_windows(std::move(source), settings.context), [&](auto results) {
    auto next = results.begin();
    const auto stitch = [&](tbb::flow_control& flow) {
      if (next != results.end()) return std::make_shared<ValueRun>(stitcher.add(**next++));
      flow.stop();
      return Run();
    };
    using tbb::filter_mode;
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_pipeline(kWindowsInFlight, tbb::make_filter<void, Run>(filter_mode::serial_in_order, stitch) &
                                                   tbb::make_filter<Run, Run>(filter_mode::parallel, activate) &
                                                   tbb::make_filter<Run, void>(filter_mode::serial_in_order,
                                                                               [&](const Run& run) { sink(*run); }));
    });
  });
}

}  // namespace dnamamba::pipelines
