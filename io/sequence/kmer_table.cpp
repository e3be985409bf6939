#include "io/sequence/kmer_table.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "io/base/error.hpp"

namespace dnamamba::io {
namespace {

[[noreturn]] void fail_as_damaged() { throw Error("the model's k-mer index is damaged; copy the model again"); }

}  // namespace

KmerTable::KmerTable(int64_t its_density, std::vector<int32_t> its_taxa, std::span<const uint32_t> entries,
                     std::shared_ptr<const void> owner)
    : density(its_density),
      taxa(std::move(its_taxa)),
      repeat_bit_(std::bit_ceil(static_cast<uint32_t>(taxa.size()))),
      fingerprint_mask_(~(2 * repeat_bit_ - 1)),
      entries_(entries),
      owner_(std::move(owner)) {}

size_t KmerTable::home_of(uint64_t hash) const {
  return ((hash >> 32U) * (entries_.size() / kBucketEntries) >> 32U) * kBucketEntries;
}

uint32_t KmerTable::fingerprint_of(uint64_t hash) const {
  return std::max(static_cast<uint32_t>(hash) & fingerprint_mask_, 2 * repeat_bit_);
}

uint32_t KmerTable::find(uint64_t hash) const {
  const uint32_t fingerprint = fingerprint_of(hash);
  const size_t home = home_of(hash);
  size_t bucket = home;
  do {
    // A bucket holds a fingerprint at most once, and without a branch this becomes a few vector instructions. GCC would
    // unroll it first, and then leave it scalar.
    uint32_t found = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < kBucketEntries; ++i) {
      const uint32_t entry = entries_[bucket + i];
      found |= (entry & fingerprint_mask_) == fingerprint ? entry : 0;
    }
    if (found != 0 || entries_[bucket + kBucketEntries - 1] == 0) return found;
    bucket = bucket + kBucketEntries == entries_.size() ? 0 : bucket + kBucketEntries;
  } while (bucket != home);
  fail_as_damaged();
}

void KmerTable::prefetch(std::span<const Kmer> kmers) const {
  for (const Kmer& kmer : kmers) {
    if (kmer.is_sampled_at(density)) __builtin_prefetch(&entries_[home_of(kmer.hash)]);
  }
  // GCC drops the call of a function that only prefetches.
  asm volatile("");
}

void KmerTable::look_up(std::span<Kmer> kmers, const Taxonomy& taxonomy) const {
  const bool is_crowded = std::ssize(entries_) * density >= kCrowdedKmers;
  std::vector<Found> doubtful;
  size_t looked_up = 0;
  for (Kmer& kmer : kmers) {
    if (!kmer.is_sampled_at(density)) continue;
    const Found found{&kmer, find(kmer.hash), looked_up++};
    if (found.entry != 0) is_crowded ? doubtful.push_back(found) : accept(found, taxonomy);
  }
  constexpr size_t kNear = 4;
  for (size_t i = 0; i < doubtful.size(); ++i) {
    const size_t number = doubtful[i].number;
    const bool has_company = (i > 0 && number - doubtful[i - 1].number <= kNear) ||
                             (i + 1 < doubtful.size() && doubtful[i + 1].number - number <= kNear);
    if (has_company || looked_up < 2 * kNear) accept(doubtful[i], taxonomy);
  }
}

void KmerTable::accept(const Found& found, const Taxonomy& taxonomy) const {
  const uint32_t place = found.entry & (repeat_bit_ - 1);
  if (place >= taxa.size()) fail_as_damaged();
  found.kmer->add_holder(taxa[place], density, taxonomy);
  found.kmer->repeats |= (found.entry & repeat_bit_) != 0;
}

void KmerIndex::sample(std::span<const Token> tokens, std::vector<Kmer>& kmers) const {
  sample_kmers(tokens, {kmer_length, std::ranges::min_element(tables, {}, &KmerTable::density)->density}, kmers);
  for (const KmerTable& table : tables) table.prefetch(kmers);
}

void KmerIndex::look_up(std::span<Kmer> kmers, const Taxonomy& taxonomy) const {
  for (const KmerTable& table : tables) table.look_up(kmers, taxonomy);
}

}  // namespace dnamamba::io
