#include "kernels/work_schedule.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace dnamamba::kernels {
namespace {

// The batch's tiles, numbered through all its sequences.
struct Tiles {
  std::span<const Sequence> sequences;
  std::vector<int64_t> first_tile{0}, first_row{0};

  explicit Tiles(std::span<const Sequence> all) : sequences(all) {
    for (const Sequence& sequence : sequences) {
      first_tile.push_back(first_tile.back() + ceil_div(sequence.length, kTile));
      first_row.push_back(first_row.back() + sequence.length);
    }
    if (first_row.back() > std::numeric_limits<int>::max()) throw std::length_error("a batch has too many rows");
  }

  [[nodiscard]] size_t sequence_of(int64_t tile) const {
    return std::upper_bound(first_tile.begin(), first_tile.end(), tile) - first_tile.begin() - 1;
  }

  // How many tiles of its own sequence come before this one.
  [[nodiscard]] int64_t into_sequence(int64_t tile) const { return tile - first_tile[sequence_of(tile)]; }

  // Where legs meet, from 0 to the last tile's end, if no sequence is cut and the longest leg is as short as can be.
  [[nodiscard]] std::vector<int64_t> whole_borders(int64_t legs) const {
    const int64_t total = first_tile.back();
    const auto filled_to = [&](int64_t room) {
      std::vector<int64_t> all{0};
      while (all.back() < total && std::ssize(all) <= legs) all.push_back(first_tile[sequence_of(all.back() + room)]);
      return all;
    };
    int64_t too_little = 0, enough = total;
    while (enough - too_little > 1) {
      const int64_t room = std::midpoint(too_little, enough);
      (filled_to(room).back() == total ? enough : too_little) = room;
    }
    return filled_to(enough);
  }

  // The same for even legs, whose borders only move out of sequences that must stay whole.
  [[nodiscard]] std::vector<int64_t> even_borders(int64_t legs, int64_t longest_whole) const {
    const int64_t total = first_tile.back();
    std::vector<int64_t> all{0};
    for (int64_t leg = 1; leg < legs; ++leg) {
      int64_t tile = total * leg / legs;
      const size_t sequence = sequence_of(tile);
      const int64_t first = first_tile[sequence], end = first_tile[sequence + 1];
      if (sequences[sequence].length <= longest_whole) tile = tile - first < end - tile ? first : end;
      if (tile > all.back() && tile < total) all.push_back(tile);
    }
    all.push_back(total);
    return all;
  }

  // The slowest leg of each pass sets its time.
  [[nodiscard]] double cost(const std::vector<int64_t>& borders, double summary_cost) const {
    int64_t longest = 0, longest_summary = 0;
    for (size_t i = 1; i < borders.size(); ++i) {
      const int64_t tiles = borders[i] - borders[i - 1];
      longest = std::max(longest, tiles);
      longest_summary = std::max(longest_summary, std::min(tiles, into_sequence(borders[i])));
    }
    return static_cast<double>(longest) + summary_cost * static_cast<double>(longest_summary);
  }

  [[nodiscard]] Visit visit(size_t sequence, int64_t tile) const {
    const int64_t position = (tile - first_tile[sequence]) * kTile, rest = sequences[sequence].length - position;
    return {static_cast<int>(first_row[sequence] + position), static_cast<int>(std::min<int64_t>(rest, kTile)),
            position == 0 ? static_cast<int>(sequences[sequence].state_in) : Visit::kGoesOn,
            static_cast<int>(rest <= kTile ? sequences[sequence].state_out : kNoState)};
  }
};

}  // namespace

RoutePlan::RoutePlan(std::span<const Sequence> sequences, const RouteRule& rule) {
  const Tiles tiles(sequences);
  const int64_t most_legs = std::min<int64_t>(rule.most_legs, ceil_div(tiles.first_tile.back(), kSlabTiles));
  const std::vector<int64_t> whole = tiles.whole_borders(most_legs);
  const std::vector<int64_t> cut = tiles.even_borders(most_legs, rule.longest_whole);
  const auto& borders = tiles.cost(cut, rule.summary_cost) < tiles.cost(whole, rule.summary_cost) ? cut : whole;

  visits.reserve(tiles.first_tile.back() + (most_legs + kSlabsAhead) * kSlabTiles);
  const auto next_slab = [&] { return static_cast<int>(visits.size() / kSlabTiles); };
  for (size_t i = 1; i < borders.size(); ++i) {
    Leg leg{.first = next_slab(), .summary = next_slab()};
    size_t sequence = tiles.sequence_of(borders[i - 1]);
    if (tiles.into_sequence(borders[i - 1]) > 0)
      visits.push_back({tiles.visit(sequence, borders[i - 1] - 1).row, kTile, Visit::kLeadIn});
    for (int64_t tile = borders[i - 1]; tile < borders[i]; ++tile) {
      if (tile == tiles.first_tile[sequence + 1]) {
        ++sequence;
        leg.summary = next_slab();
      }
      visits.push_back(tiles.visit(sequence, tile));
    }
    visits.resize(ceil_div(std::ssize(visits), kSlabTiles) * kSlabTiles);
    leg.end = next_slab();
    if (tiles.into_sequence(borders[i]) == 0) leg.summary = leg.end;
    legs.push_back(leg);
  }
  visits.resize(visits.size() + size_t{kSlabsAhead} * kSlabTiles);
}

bool RoutePlan::has_cuts() const {
  return std::ranges::any_of(legs, [](const Leg& leg) { return leg.summary < leg.end; });
}

}  // namespace dnamamba::kernels
