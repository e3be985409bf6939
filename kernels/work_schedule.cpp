#include "kernels/work_schedule.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace dnamamba::kernels {
namespace {

// Where work ranges meet, in sub-chunks, from 0 to the batch's end.
using Borders = std::vector<int64_t>;

// The last border between sequences that is not after this sub-chunk.
int64_t sequence_border(const Packing& packing, int64_t sub_chunk) {
  return sub_chunk < packing.sub_chunks ? packing.first_sub_chunk[packing.sub_chunk_sequence[sub_chunk]]
                                        : packing.sub_chunks;
}

bool is_cut(const Packing& packing, int64_t border) { return sequence_border(packing, border) < border; }

// No sequence is cut, and the longest work range is as short as can be.
Borders whole_borders(const Packing& packing, int64_t ranges) {
  const auto filled_to = [&](int64_t room) {
    Borders all{0};
    while (all.back() < packing.sub_chunks && std::ssize(all) <= ranges)
      all.push_back(sequence_border(packing, all.back() + room));
    return all;
  };
  int64_t too_little = 0, enough = packing.sub_chunks;
  while (enough - too_little > 1) {
    const int64_t room = std::midpoint(too_little, enough);
    (filled_to(room).back() == packing.sub_chunks ? enough : too_little) = room;
  }
  return filled_to(enough);
}

// Even work ranges, whose borders only move out of sequences that must stay whole.
Borders even_borders(const Packing& packing, int64_t ranges, int64_t longest_whole) {
  Borders all{0};
  for (int64_t range = 1; range < ranges; ++range) {
    int64_t border = packing.sub_chunks * range / ranges;
    const int64_t sequence = packing.sub_chunk_sequence[border];
    const int64_t first = packing.first_sub_chunk[sequence], end = packing.first_sub_chunk[sequence + 1];
    if (packing.length(sequence) <= longest_whole) border = border - first < end - border ? first : end;
    if (border > all.back() && border < packing.sub_chunks) all.push_back(border);
  }
  all.push_back(packing.sub_chunks);
  return all;
}

// The slowest work range of each pass sets its time.
double cost(const Packing& packing, const Borders& borders, double summary_cost) {
  int64_t longest = 0, longest_summary = 0;
  for (size_t i = 1; i < borders.size(); ++i) {
    longest = std::max(longest, borders[i] - borders[i - 1]);
    const int64_t summary_start = std::max(borders[i - 1], sequence_border(packing, borders[i]));
    longest_summary = std::max(longest_summary, borders[i] - summary_start);
  }
  return static_cast<double>(longest) + summary_cost * static_cast<double>(longest_summary);
}

int first_row(const SubChunk& sub_chunk, const ScheduleRule& rule) {
  return static_cast<int>(rule.reads_backwards ? sub_chunk.row - sub_chunk.position + sub_chunk.rest - 1
                                               : sub_chunk.row);
}

WorkItem item_of(const Packing& packing, const SubChunk& sub_chunk, const ScheduleRule& rule) {
  return {first_row(sub_chunk, rule), sub_chunk.rows(),
          sub_chunk.position == 0 ? static_cast<int>(packing.state_in[sub_chunk.sequence]) : WorkItem::kGoesOn,
          static_cast<int>(sub_chunk.rest <= kSubChunkRows ? packing.state_out[sub_chunk.sequence] : kNoState)};
}

}  // namespace

SchedulePlan::SchedulePlan(const Packing& packing, const ScheduleRule& rule) {
  if (packing.rows > std::numeric_limits<int>::max()) throw std::length_error("a batch has too many rows");
  const int64_t most_ranges = std::min<int64_t>(rule.most_ranges, ceil_div(packing.sub_chunks, kSubChunks));
  const Borders whole = whole_borders(packing, most_ranges);
  const Borders cut = even_borders(packing, most_ranges, rule.longest_whole);
  const Borders& borders =
      cost(packing, cut, rule.summary_cost) < cost(packing, whole, rule.summary_cost) ? cut : whole;

  items.reserve(packing.sub_chunks + (most_ranges + kChunksAhead) * kSubChunks);
  const auto next_chunk = [&] { return static_cast<int>(items.size() / kSubChunks); };
  for (size_t i = 1; i < borders.size(); ++i) {
    WorkRange range{.first = next_chunk(), .summary = next_chunk()};
    if (is_cut(packing, borders[i - 1]))
      items.push_back({first_row(packing.sub_chunk(borders[i - 1] - 1), rule), kSubChunkRows, WorkItem::kHalo});
    for (int64_t index = borders[i - 1]; index < borders[i]; ++index) {
      const SubChunk sub_chunk = packing.sub_chunk(index);
      if (sub_chunk.position == 0) range.summary = next_chunk();
      items.push_back(item_of(packing, sub_chunk, rule));
    }
    items.resize(ceil_div(std::ssize(items), kSubChunks) * kSubChunks);
    range.end = next_chunk();
    if (!is_cut(packing, borders[i])) range.summary = range.end;
    ranges.push_back(range);
  }
  items.resize(items.size() + size_t{kChunksAhead} * kSubChunks);
}

bool SchedulePlan::has_cuts() const {
  return std::ranges::any_of(ranges, [](const WorkRange& range) { return range.summary < range.end; });
}

}  // namespace dnamamba::kernels
