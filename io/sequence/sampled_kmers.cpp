#include "io/sequence/sampled_kmers.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace dnamamba::io {
namespace {

// SplitMix64's last step. Stored indices depend on it, and on `lot_of`.
uint64_t mixed(uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

uint32_t lot_of(uint64_t kmer) { return (kmer * 0xd1342543de82ef95U) >> 32U; }

// One wrong base in a tandem repeat makes two bases differ from those a unit away. The answer is the sign: without a
// comparison, a loop over k-mers vectorises on any processor.
int64_t negative_if_tandem_repeat(uint64_t kmer, uint64_t mask) {
  constexpr unsigned kLongestUnit = 7;
  constexpr uint64_t kLowBits = 0x5555555555555555U;
  uint64_t borrows = 0;
  for (unsigned unit = 1; unit <= kLongestUnit; ++unit) {
    const uint64_t bits = kmer ^ (kmer >> (2 * unit));
    uint64_t differing = (bits | (bits >> 1U)) & (kLowBits & (mask >> (2 * unit)));
    differing &= differing - 1;
    borrows |= (differing & (differing - 1)) - 1;
  }
  return static_cast<int64_t>(borrows);
}

// Adds those of the tokens from `start` on, which hold no N.
void sample_stretch(std::span<const Token> tokens, size_t start, KmerSampling sampling, std::vector<Kmer>& kmers) {
  constexpr size_t kAtOnce = 256;
  const size_t first_end = start + sampling.length - 1;
  if (first_end >= tokens.size()) return;
  const uint64_t top = uint64_t{1} << static_cast<unsigned>(2 * (sampling.length - 1)), mask = 4 * top - 1;
  const std::array<uint64_t, 4> complements{3 * top, 2 * top, top, 0};
  const uint32_t highest = ~0U / sampling.density;
  uint64_t forward = 0, reverse = 0;
  const auto take = [&](Token token) {
    const uint64_t base = (token - kTokenA) & 3U;
    forward = (4 * forward + base) & mask;
    reverse = reverse >> 2U | complements[base];
  };
  for (size_t at = start; at < first_end; ++at) take(tokens[at]);
  for (size_t first = first_end; first < tokens.size(); first += kAtOnce) {
    // Every k-mer is written and only some are kept, as a branch on a hash cannot be predicted.
    std::array<uint64_t, kAtOnce> chosen;
    std::array<int32_t, kAtOnce> positions;
    size_t count = 0;
    for (size_t at = first, end = std::min(tokens.size(), first + kAtOnce); at < end; ++at) {
      take(tokens[at]);
      chosen[count] = std::min(forward, reverse);
      positions[count] = static_cast<int32_t>(at);
      count += lot_of(chosen[count]) <= highest ? 1 : 0;
    }
    std::array<int64_t, kAtOnce> signs;
    for (size_t i = 0; i < count; ++i) signs[i] = negative_if_tandem_repeat(chosen[i], mask);
    for (size_t i = 0; i < count; ++i) {
      if (signs[i] >= 0) kmers.emplace_back() = {mixed(chosen[i]), positions[i], lot_of(chosen[i])};
    }
  }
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
  kmers.clear();
  for (size_t start = 0; start < tokens.size();) {
    const auto* n = static_cast<const Token*>(std::memchr(&tokens[start], kTokenN, tokens.size() - start));
    const size_t end = n != nullptr ? n - tokens.data() : tokens.size();
    sample_stretch(tokens.first(end), start, sampling, kmers);
    start = end + 1;
  }
}

}  // namespace dnamamba::io
