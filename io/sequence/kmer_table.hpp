// Which taxon each sampled k-mer of some genomes belongs to, at one density.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "io/sequence/sampled_kmers.hpp"
#include "io/sequence/taxonomy.hpp"

namespace dnamamba::io {

// A hash table whose buckets are one cache line each, and spill into the next. From its lowest bits, an entry holds a
// place in `taxa`, whether the k-mer repeats, and as much of its hash as fits. An empty one is 0. Copies share their
// entries.
class KmerTable {
 public:
  static constexpr size_t kBucketEntries = 16;
  // In a table of genomes this large, such as a mammal's, one k-mer in a few thousand hits by chance. A hit among
  // misses then does not count.
  static constexpr int64_t kCrowdedKmers = int64_t{1} << 30U;

  // `owner` keeps the entries alive, which are a whole number of buckets, and at least one.
  KmerTable(int64_t its_density, std::vector<int32_t> its_taxa, std::span<const uint32_t> entries,
            std::shared_ptr<const void> owner);

  [[nodiscard]] std::span<const uint32_t> entries() const { return entries_; }

  // Starts to fetch their buckets from memory.
  void prefetch(std::span<const Kmer> kmers) const;
  // Adds what it holds to what other tables have said.
  void look_up(std::span<Kmer> kmers, const Taxonomy& taxonomy) const;

  int64_t density;
  std::vector<int32_t> taxa;  // so that the tree can grow without a change to the entries

 private:
  friend class KmerTableBuilder;

  struct Found {
    Kmer* kmer = nullptr;
    uint32_t entry = 0;
    size_t number = 0;  // among the k-mers that were looked up
  };

  void accept(const Found& found, const Taxonomy& taxonomy) const;
  [[nodiscard]] size_t home_of(uint64_t hash) const;
  [[nodiscard]] uint32_t fingerprint_of(uint64_t hash) const;
  [[nodiscard]] uint32_t find(uint64_t hash) const;

  uint32_t repeat_bit_, fingerprint_mask_;
  std::span<const uint32_t> entries_;
  std::shared_ptr<const void> owner_;
};

// A model's tables. One that is grafted on has those of the model below it, and its own.
struct KmerIndex {
  int64_t kmer_length = 0;
  std::vector<KmerTable> tables;

  // Replaces `kmers` with those of the tokens that the densest table samples. Other work between this and `look_up`
  // hides the wait for their buckets.
  void sample(std::span<const Token> tokens, std::vector<Kmer>& kmers) const;
  void look_up(std::span<Kmer> kmers, const Taxonomy& taxonomy) const;
};

}  // namespace dnamamba::io
