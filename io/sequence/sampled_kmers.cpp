#include "io/sequence/sampled_kmers.hpp"

#include <algorithm>
#include <array>

namespace dnamamba::io {
namespace {

// SplitMix64's last step. Stored indices depend on it, and on `lot_of`.
uint64_t mixed(uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

uint32_t lot_of(uint64_t kmer) { return (kmer * 0xd1342543de82ef95U) >> 32U; }

// One wrong base in a tandem repeat makes two bases differ from those a unit away.
bool is_tandem_repeat(uint64_t kmer, uint64_t mask) {
  constexpr unsigned kLongestUnit = 7;
  constexpr uint64_t kLowBits = 0x5555555555555555U;
  bool found = false;
  for (unsigned unit = 1; unit <= kLongestUnit; ++unit) {
    const uint64_t bits = (kmer ^ (kmer >> (2 * unit))) & (mask >> (2 * unit));
    uint64_t differing = (bits | (bits >> 1U)) & kLowBits;
    differing &= differing - 1;
    found |= (differing & (differing - 1)) == 0;
  }
  return found;
}

}  // namespace

void Kmer::add_holder(size_t holder, int64_t its_density, const Taxonomy& taxonomy) {
  if (is_hit()) {
    repeats |= holder != static_cast<size_t>(taxon);
    holder = taxonomy.common_ancestor(taxon, holder);
    its_density = std::min<int64_t>(density, its_density);
  }
  taxon = static_cast<int32_t>(holder);
  density = static_cast<int16_t>(its_density);
}

void sample_kmers(std::span<const Token> tokens, KmerSampling sampling, std::vector<Kmer>& kmers) {
  constexpr size_t kAtOnce = 256;
  const auto top_shift = static_cast<unsigned>(2 * (sampling.length - 1));
  const uint64_t mask = (uint64_t{4} << top_shift) - 1;
  const uint32_t highest = ~0U / sampling.density;
  uint64_t forward = 0, reverse = 0;
  int64_t known = 0;
  kmers.clear();
  for (size_t first = 0; first < tokens.size(); first += kAtOnce) {
    // Every k-mer is written and only some are kept, as a branch on a hash cannot be predicted.
    std::array<uint64_t, kAtOnce> chosen;
    std::array<int32_t, kAtOnce> positions;
    size_t count = 0;
    for (size_t at = first; at < std::min(tokens.size(), first + kAtOnce); ++at) {
      const uint64_t base = (tokens[at] - kTokenA) & 3U;
      known = tokens[at] == kTokenN ? 0 : known + 1;
      forward = (forward << 2U | base) & mask;
      reverse = reverse >> 2U | (3 - base) << top_shift;
      chosen[count] = std::min(forward, reverse);
      positions[count] = static_cast<int32_t>(at);
      count += static_cast<size_t>(lot_of(chosen[count]) <= highest) & static_cast<size_t>(known >= sampling.length);
    }
    for (size_t i = 0; i < count; ++i) {
      if (!is_tandem_repeat(chosen[i], mask)) kmers.push_back({mixed(chosen[i]), positions[i], lot_of(chosen[i])});
    }
  }
}

}  // namespace dnamamba::io
