#include "kernels/work_schedule.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace dnamamba::kernels {
namespace {

// The batch's sub-chunks, numbered through all its sequences.
struct SubChunks {
  std::span<const Sequence> sequences;
  std::vector<int64_t> first_sub_chunk{0}, first_row{0};

  explicit SubChunks(std::span<const Sequence> all) : sequences(all) {
    for (const Sequence& sequence : sequences) {
      first_sub_chunk.push_back(first_sub_chunk.back() + ceil_div(sequence.length, kSubChunkRows));
      first_row.push_back(first_row.back() + sequence.length);
    }
    if (first_row.back() > std::numeric_limits<int>::max()) throw std::length_error("a batch has too many rows");
  }

  [[nodiscard]] size_t sequence_of(int64_t sub_chunk) const {
    return std::upper_bound(first_sub_chunk.begin(), first_sub_chunk.end(), sub_chunk) - first_sub_chunk.begin() - 1;
  }

  // How many sub-chunks of its own sequence come before this one.
  [[nodiscard]] int64_t into_sequence(int64_t sub_chunk) const {
    return sub_chunk - first_sub_chunk[sequence_of(sub_chunk)];
  }

  // Where work ranges meet, from 0 to the last sub-chunk's end, if no sequence is cut and the longest work range is as
  // short as can be.
  [[nodiscard]] std::vector<int64_t> whole_borders(int64_t ranges) const {
    const int64_t total = first_sub_chunk.back();
    const auto filled_to = [&](int64_t room) {
      std::vector<int64_t> all{0};
      while (all.back() < total && std::ssize(all) <= ranges)
        all.push_back(first_sub_chunk[sequence_of(all.back() + room)]);
      return all;
    };
    int64_t too_little = 0, enough = total;
    while (enough - too_little > 1) {
      const int64_t room = std::midpoint(too_little, enough);
      (filled_to(room).back() == total ? enough : too_little) = room;
    }
    return filled_to(enough);
  }

  // The same for even work ranges, whose borders only move out of sequences that must stay whole.
  [[nodiscard]] std::vector<int64_t> even_borders(int64_t ranges, int64_t longest_whole) const {
    const int64_t total = first_sub_chunk.back();
    std::vector<int64_t> all{0};
    for (int64_t range = 1; range < ranges; ++range) {
      int64_t sub_chunk = total * range / ranges;
      const size_t sequence = sequence_of(sub_chunk);
      const int64_t first = first_sub_chunk[sequence], end = first_sub_chunk[sequence + 1];
      if (sequences[sequence].length <= longest_whole) sub_chunk = sub_chunk - first < end - sub_chunk ? first : end;
      if (sub_chunk > all.back() && sub_chunk < total) all.push_back(sub_chunk);
    }
    all.push_back(total);
    return all;
  }

  // The slowest work range of each pass sets its time.
  [[nodiscard]] double cost(const std::vector<int64_t>& borders, double summary_cost) const {
    int64_t longest = 0, longest_summary = 0;
    for (size_t i = 1; i < borders.size(); ++i) {
      const int64_t sub_chunks = borders[i] - borders[i - 1];
      longest = std::max(longest, sub_chunks);
      longest_summary = std::max(longest_summary, std::min(sub_chunks, into_sequence(borders[i])));
    }
    return static_cast<double>(longest) + summary_cost * static_cast<double>(longest_summary);
  }

  [[nodiscard]] WorkItem item(size_t sequence, int64_t sub_chunk) const {
    const int64_t position = (sub_chunk - first_sub_chunk[sequence]) * kSubChunkRows,
                  rest = sequences[sequence].length - position;
    return {static_cast<int>(first_row[sequence] + position), static_cast<int>(std::min<int64_t>(rest, kSubChunkRows)),
            position == 0 ? static_cast<int>(sequences[sequence].state_in) : WorkItem::kGoesOn,
            static_cast<int>(rest <= kSubChunkRows ? sequences[sequence].state_out : kNoState)};
  }
};

}  // namespace

SchedulePlan::SchedulePlan(std::span<const Sequence> sequences, const ScheduleRule& rule) {
  const SubChunks sub_chunks(sequences);
  const int64_t most_ranges =
      std::min<int64_t>(rule.most_ranges, ceil_div(sub_chunks.first_sub_chunk.back(), kSubChunks));
  const std::vector<int64_t> whole = sub_chunks.whole_borders(most_ranges);
  const std::vector<int64_t> cut = sub_chunks.even_borders(most_ranges, rule.longest_whole);
  const auto& borders =
      sub_chunks.cost(cut, rule.summary_cost) < sub_chunks.cost(whole, rule.summary_cost) ? cut : whole;

  items.reserve(sub_chunks.first_sub_chunk.back() + (most_ranges + kChunksAhead) * kSubChunks);
  const auto next_chunk = [&] { return static_cast<int>(items.size() / kSubChunks); };
  for (size_t i = 1; i < borders.size(); ++i) {
    WorkRange range{.first = next_chunk(), .summary = next_chunk()};
    size_t sequence = sub_chunks.sequence_of(borders[i - 1]);
    if (sub_chunks.into_sequence(borders[i - 1]) > 0)
      items.push_back({sub_chunks.item(sequence, borders[i - 1] - 1).row, kSubChunkRows, WorkItem::kHalo});
    for (int64_t sub_chunk = borders[i - 1]; sub_chunk < borders[i]; ++sub_chunk) {
      if (sub_chunk == sub_chunks.first_sub_chunk[sequence + 1]) {
        ++sequence;
        range.summary = next_chunk();
      }
      items.push_back(sub_chunks.item(sequence, sub_chunk));
    }
    items.resize(ceil_div(std::ssize(items), kSubChunks) * kSubChunks);
    range.end = next_chunk();
    if (sub_chunks.into_sequence(borders[i]) == 0) range.summary = range.end;
    ranges.push_back(range);
  }
  items.resize(items.size() + size_t{kChunksAhead} * kSubChunks);
}

bool SchedulePlan::has_cuts() const {
  return std::ranges::any_of(ranges, [](const WorkRange& range) { return range.summary < range.end; });
}

}  // namespace dnamamba::kernels
