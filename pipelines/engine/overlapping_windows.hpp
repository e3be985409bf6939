// Values for each base of sequences of any length, with no seam and in bounded memory.
#pragma once

#include "pipelines/engine/engine.hpp"

namespace dnamamba::pipelines {

// The final values of some bases of one query. Each query gets at least one, and they come in order.
struct ValueRun {
  const Query& query;  // a window, whose `whole` is the range that was asked for
  io::Range range;
  std::span<float> rows;  // one for each bin; where a base is N, they mean nothing

  [[nodiscard]] const io::Bases& bases() const { return *query.mates[0].bases; }
  [[nodiscard]] bool is_first() const { return range.start == query.whole.start; }
  [[nodiscard]] bool is_last() const { return range.end == query.whole.end; }
};

using ValueSink = std::function<void(const ValueRun&)>;

// Cuts queries on the forward strand into equal windows of at most that length, which overlap by a quarter of it.
// `keeps_wholes` puts each that is cut before its windows, without bins.
QuerySource overlapping_windows(QuerySource wholes, std::optional<int64_t> length, bool keeps_wholes = false);

// Joins the results of those windows. Across an overlap, each one's weight falls to zero towards its edge.
class Stitcher {
 public:
  // Windows that overlap must have a bin for each base.
  Stitcher(std::optional<int64_t> length, int64_t width, int64_t bin = 1);

  // The values are sums over the strands, and lie in the result.
  ValueRun add(Result& window);

 private:
  int64_t overlap_, width_, bin_;
  std::vector<float> tail_;
};

// For a model that labels bases: its probabilities, or its signal. The settings' context is the window.
void label_bases(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                 QuerySource source, const ValueSink& sink);

}  // namespace dnamamba::pipelines
