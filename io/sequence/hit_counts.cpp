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
  clades.emplace_back() = {taxon, parent};
  return static_cast<uint32_t>(clades.size() - 1);
}

// Hits of one taxon that follow each other in one short block. They go up the tree together.
struct HitRun {
  int32_t taxon = Kmer::kMiss, block = 0;
  int32_t hits = 0, repeats = 0, density = kSparsestIndex;
};

// The short blocks in which a clade was hit.
struct Trail {
  static constexpr int32_t kInLongBlock = HitCounts::kLongBlock / HitCounts::kShortBlock;

  int32_t last = -kInLongBlock;
  uint8_t recent = 0;  // a bit for each of the last eight
};

// Not every processor that a build runs on has a popcount instruction.
constexpr std::array<uint8_t, 256> kBitCounts = [] {
  std::array<uint8_t, 256> counts{};
  for (unsigned bits = 0; bits < counts.size(); ++bits) counts[bits] = std::popcount(bits);
  return counts;
}();

void add_run(const HitRun& run, const Taxonomy& taxonomy, Clades& clades, std::vector<Trail>& trails) {
  constexpr size_t kUsualClades = 12;
  if (run.hits == 0) return;
  clades.reserve(kUsualClades);
  uint32_t place = place_of(run.taxon, taxonomy, clades);
  trails.resize(clades.capacity());
  clades[place].direct += static_cast<float>(run.hits);
  for (;; place = clades[place].parent) {
    HitCounts::Clade& clade = clades[place];
    Trail& trail = trails[place];
    const int32_t last = std::exchange(trail.last, run.block);
    const auto blocks_on = static_cast<uint32_t>(run.block - last);
    trail.recent = uint32_t{trail.recent} << std::min(blocks_on, 8U) | 1U;
    clade.busiest = std::max<int32_t>(clade.busiest, kBitCounts[trail.recent]);
    clade.density = std::min(clade.density, run.density);
    clade.hits += static_cast<float>(run.hits);
    clade.repeats += static_cast<float>(run.repeats);
    clade.short_blocks += blocks_on > 0 ? 1 : 0;
    clade.long_blocks += last / Trail::kInLongBlock != run.block / Trail::kInLongBlock ? 1 : 0;
    if (place == 0) break;
  }
}

}  // namespace

HitCounts::HitCounts(int64_t known_bases, std::span<const Kmer> looked_up, const Taxonomy& taxonomy)
    : bases(known_bases) {
  std::vector<Trail> trails;  // of each clade
  HitRun run;
  for (const Kmer& kmer : looked_up) {
    ++kmers[std::min<size_t>(std::countl_zero(kmer.lot), kmers.size() - 1)];
    if (!kmer.is_hit()) continue;
    const int32_t block = kmer.position / kShortBlock;
    if (kmer.taxon != run.taxon || block != run.block)
      add_run(std::exchange(run, {kmer.taxon, block}), taxonomy, clades, trails);
    ++run.hits;
    run.repeats += kmer.repeats ? 1 : 0;
    run.density = std::min<int32_t>(run.density, kmer.density);
  }
  add_run(run, taxonomy, clades, trails);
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
