#include "io/sequence/hit_counts.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace dnamamba::io {
namespace {

using Clades = std::vector<HitCounts::Clade>;

// Lists it after its ancestors, if it is new. The search runs backwards, as most hits are of the lowest taxa.
uint32_t place_of(uint32_t taxon, const Taxonomy& taxonomy, Clades& clades) {
  for (auto place = static_cast<uint32_t>(clades.size()); place-- > 0;) {
    if (clades[place].taxon == taxon) return place;
  }
  const uint32_t parent =
      taxon == Taxonomy::kRoot ? 0 : place_of(static_cast<uint32_t>(taxonomy.parent(taxon)), taxonomy, clades);
  clades.push_back({taxon, parent});
  return static_cast<uint32_t>(clades.size() - 1);
}

}  // namespace

HitCounts::HitCounts(int64_t known_bases, std::span<const Kmer> looked_up, const Taxonomy& taxonomy)
    : bases(known_bases) {
  constexpr size_t kUsualClades = 12;
  struct Trail {
    int32_t last_hit = -kLongBlock;
    uint8_t blocks = 0;  // a bit for each of the last eight
  };
  std::vector<Trail> trails;  // of each clade
  for (const Kmer& kmer : looked_up) {
    ++kmers[std::min<size_t>(std::countl_zero(kmer.lot), kmers.size() - 1)];
    if (!kmer.is_hit()) continue;
    clades.reserve(kUsualClades);
    uint32_t place = place_of(kmer.taxon, taxonomy, clades);
    trails.resize(clades.size());
    ++clades[place].direct;
    for (;; place = clades[place].parent) {
      Clade& clade = clades[place];
      Trail& trail = trails[place];
      const int32_t last = std::exchange(trail.last_hit, kmer.position);
      const auto blocks_on = static_cast<uint32_t>(kmer.position / kShortBlock - last / kShortBlock);
      trail.blocks = uint32_t{trail.blocks} << std::min(blocks_on, 8U) | 1U;
      clade.busiest = std::max(clade.busiest, std::popcount(trail.blocks));
      clade.density = std::min<int32_t>(clade.density, kmer.density);
      ++clade.hits;
      clade.repeats += kmer.repeats ? 1 : 0;
      clade.short_blocks += blocks_on > 0 ? 1 : 0;
      clade.long_blocks += last / kLongBlock != kmer.position / kLongBlock ? 1 : 0;
      if (place == 0) break;
    }
  }
}

int64_t HitCounts::kmers_at(int64_t density) const {
  return std::accumulate(kmers.begin() + std::countr_zero(static_cast<uint64_t>(density)), kmers.end(), int64_t{0});
}

void HitCounts::add(HitCounts&& more) {
  bases += more.bases;
  std::ranges::transform(kmers, more.kmers, kmers.begin(), std::plus());
  if (clades.empty()) {
    clades = std::move(more.clades);
    return;
  }
  std::vector<uint32_t> places;  // of theirs among ours
  for (const Clade& theirs : more.clades) {
    auto ours = std::ranges::find(clades, theirs.taxon, &Clade::taxon);
    if (ours == clades.end()) ours = clades.insert(ours, {theirs.taxon, places[theirs.parent]});
    places.push_back(static_cast<uint32_t>(ours - clades.begin()));
    ours->density = std::min(ours->density, theirs.density);
    ours->busiest = std::max(ours->busiest, theirs.busiest);
    for (const auto count : {&Clade::direct, &Clade::hits, &Clade::repeats, &Clade::short_blocks, &Clade::long_blocks})
      (*ours).*count += theirs.*count;
  }
}

}  // namespace dnamamba::io
