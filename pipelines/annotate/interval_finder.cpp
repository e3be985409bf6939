#include "pipelines/annotate/interval_finder.hpp"

namespace dnamamba::pipelines {

IntervalFinder::IntervalFinder(const models::Card& card, double confidence)
    : card_(card), outputs_(card), confidence_(confidence) {
  for (const models::BaseTrack& track : outputs_.tracks()) {
    if (card.task != models::Task::genes || track.columns == 1) followed_.push_back({track});
  }
}

std::vector<FoundInterval> IntervalFinder::add(const ValueRun& run) {
  length_ = run.bases().size();
  for (const io::Range& known : run.bases().known_stretches(run.range)) {
    for (int64_t at = known.start; at < known.end; ++at)
      add_base(at, &run.rows[(at - run.range.start) * outputs_.width()]);
  }
  // A codon's interval starts a base early.
  int64_t settled = run.is_last() ? length_ : run.range.end - 1;
  for (Followed& each : followed_) {
    if (each.range.end < run.range.end || run.is_last()) close(each);
    if (each.range.length() > 0) settled = std::min(settled, each.range.start - 1);
  }
  std::vector<FoundInterval> found;
  for (; !closed_.empty() && closed_.begin()->first.first < settled; closed_.erase(closed_.begin()))
    found.push_back(closed_.begin()->second);
  return found;
}

void IntervalFinder::add_base(int64_t position, const float* row) {
  for (Followed& each : followed_) {
    const float probability = each.track.in(row);
    if (probability < confidence_) continue;
    // Two sites side by side are two sites.
    if (each.range.end != position || card_.task == models::Task::genes) close(each);
    if (each.range.length() == 0) each.range = {position, position};
    ++each.range.end;
    each.sum += probability;
  }
}

void IntervalFinder::close(Followed& each) {
  auto& [track, range, sum] = each;
  if (range.length() == 0) return;
  const double mean = sum / static_cast<double>(range.length());
  if (card_.task == models::Task::genes && track.first_column % models::kGeneColumns >= models::kStart)
    range = io::overlap({range.start - 1, range.end + 1}, {0, length_});
  closed_.insert({{range.start, track.first_column}, {range, track.of_class, track.strand, mean}});
  each = {track};
}

}  // namespace dnamamba::pipelines
