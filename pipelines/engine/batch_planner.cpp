#include "pipelines/engine/batch_planner.hpp"

#include <algorithm>
#include <utility>

#include "kernels/packing.hpp"

namespace dnamamba::pipelines {
namespace {

PrefixTree prefix_tree_of(const Fork& fork, const Cutting& cutting) {
  PrefixTree result;
  int64_t shared = cutting.streams ? fork.shared : 0;
  for (const SequenceView& sequence : fork.sequences) {
    result.suffixes.push_back(
        {cutting.readout == Readout::last ? sequence.without_final_ns() : sequence, fork.supervision});
    shared = std::min(shared, result.suffixes.back().length());
  }
  // The last shared base goes with each suffix, because it predicts the first that differs.
  if (shared <= 1) return result;
  result.prefix = result.suffixes[0].divided(shared - 1)[0];
  for (Slice& suffix : result.suffixes) suffix = suffix.divided(shared - 1)[1];
  return result;
}

}  // namespace

int64_t PrefixTree::rows() const {
  int64_t count = prefix ? prefix->length() : 0;
  for (const Slice& suffix : suffixes) count += suffix.length();
  return count;
}

std::optional<BatchPlan> plan_forks(std::span<const Fork>& forks, const Cutting& cutting) {
  // A prefix's state takes about as much memory as this many rows.
  constexpr int64_t kRowsOfState = 2048;
  if (forks.empty()) return std::nullopt;
  BatchPlan plan;
  for (int64_t room = cutting.batch_rows; !forks.empty(); forks = forks.subspan(1)) {
    PrefixTree next = prefix_tree_of(forks.front(), cutting);
    room -= std::max(next.rows(), next.prefix ? kRowsOfState : 0);
    if (room < 0 && !plan.forks.empty()) break;
    plan.forks.push_back(std::move(next));
    for (const SequenceView& sequence : forks.front().sequences)
      plan.finished.push_back(std::make_shared<Result>(Result{Query{{sequence}}}));
  }
  return plan;
}

BatchPlanner::BatchPlanner(ResultSource source, Cutting cutting) : source_(std::move(source)), cutting_(cutting) {}

std::optional<BatchPlan> BatchPlanner::next() {
  // Bounds what very short or empty records can add to a batch.
  const auto most_entries = static_cast<size_t>(kernels::ceil_div(cutting_.batch_rows, kernels::kSubChunkRows));
  BatchPlan plan;
  int64_t room = cutting_.batch_rows;
  while (std::max(plan.slices.size(), plan.finished.size()) < most_entries && (result_ || begin_query())) {
    if (rest_.length() == 0 && !begin_piece()) {
      plan.finished.push_back(std::exchange(result_, nullptr));
      continue;
    }
    const int64_t length = cutting_.streams ? std::min(rest_.length(), cutting_.batch_rows) : rest_.length();
    if (length > room && !plan.slices.empty()) break;
    const auto [slice, rest] = rest_.divided(length);
    plan.slices.push_back(slice);
    rest_ = rest;
    plan.owners.push_back(result_.get());
    room -= length;
  }
  if (plan.slices.empty() && plan.finished.empty()) return std::nullopt;
  plan.unfinished = result_;
  return plan;
}

bool BatchPlanner::begin_query() {
  result_ = source_();
  pass_ = 0;
  next_piece_ = 0;
  return result_ != nullptr;
}

SequenceView BatchPlanner::whole_strand() const {
  SequenceView whole = result_->query.mates[pass_ / result_->strand_count];
  if (pass_ % result_->strand_count == 1) whole.strand = io::opposite(whole.strand);
  return whole;
}

int64_t BatchPlanner::piece_count(const SequenceView& whole) const {
  return cutting_.context ? kernels::ceil_div(whole.length(), *cutting_.context) : std::min<int64_t>(1, whole.length());
}

// Moves on to the query's next piece that holds a base other than N.
bool BatchPlanner::begin_piece() {
  for (; pass_ < result_->query.mates.size() * result_->strand_count; ++pass_, next_piece_ = 0) {
    const SequenceView whole = whole_strand();
    const int64_t count = piece_count(whole);
    while (next_piece_ < count) {
      const int64_t index = cutting_.last_piece_only ? count - 1 - next_piece_ : next_piece_;
      ++next_piece_;
      // The first pieces take one base more each.
      const int64_t size = whole.length() / count, longer = whole.length() % count;
      const SequenceView piece =
          count == 1 ? whole : whole.part(index * size + std::min(index, longer), index < longer ? size + 1 : size);
      if (piece.known_bases() == 0) continue;
      if (cutting_.last_piece_only) next_piece_ = count;
      rest_ = {cutting_.readout == Readout::last ? piece.without_final_ns() : piece, result_->query.supervision.get()};
      if (rest_.length() > cutting_.batch_rows) rest_.hints = std::make_shared<PieceHints>(rest_.view);
      return true;
    }
  }
  return false;
}

}  // namespace dnamamba::pipelines
