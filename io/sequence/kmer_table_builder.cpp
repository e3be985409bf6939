#include "io/sequence/kmer_table_builder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace dnamamba::io {
namespace {

// The sampled k-mers of some stretches.
struct StretchKmers {
  const Genome& genome;
  std::span<const IndexedStretch> stretches;
  KmerSampling sampling;
  std::vector<uint64_t> repeated;  // sorted hashes

  static void visit_stretch(const Bases& bases, Range range, KmerSampling sampling, const auto& visit) {
    constexpr int64_t kBasesAtOnce = 4096;
    std::vector<Token> tokens;
    std::vector<Kmer> kmers;
    for (int64_t start = range.start; start < range.end; start += kBasesAtOnce) {
      const Range part{start, std::min(range.end, start + kBasesAtOnce + sampling.length - 1)};
      tokens.resize(part.length());
      bases.write_tokens(part, Strand::forward, tokens.data());
      sample_kmers(tokens, sampling, kmers);
      visit(kmers);
    }
  }

  void find_repeats() {
    std::vector<uint64_t> all;
    for (const IndexedStretch& stretch : stretches) {
      if (!stretch.only_repeats) continue;
      visit_stretch(genome.bases(stretch.interval), stretch.interval.range, sampling, [&](std::span<const Kmer> kmers) {
        for (const Kmer& kmer : kmers) all.push_back(kmer.hash);
      });
    }
    std::ranges::sort(all);
    for (size_t i = 1; i < all.size(); ++i) {
      if (all[i] == all[i - 1] && (repeated.empty() || repeated.back() != all[i])) repeated.push_back(all[i]);
    }
  }

  // Gives `visit` each stretch's taxon with some of its k-mers at a time.
  void visit_all(const auto& visit) const {
    for (const IndexedStretch& stretch : stretches) {
      visit_stretch(genome.bases(stretch.interval), stretch.interval.range, sampling, [&](std::vector<Kmer>& kmers) {
        if (stretch.only_repeats)
          std::erase_if(kmers, [&](const Kmer& kmer) { return !std::ranges::binary_search(repeated, kmer.hash); });
        visit(stretch.taxon, kmers);
      });
    }
  }

  // From the distinct ones among a small share of them, so that many strains take no more room than they need.
  [[nodiscard]] size_t most_distinct() const {
    constexpr uint64_t kOneIn = 256;
    std::vector<uint64_t> some;
    size_t all = 0;
    visit_all([&](size_t /*taxon*/, std::span<const Kmer> kmers) {
      all += kmers.size();
      for (const Kmer& kmer : kmers) {
        if (kmer.hash % kOneIn == 0) some.push_back(kmer.hash);
      }
    });
    std::ranges::sort(some);
    const auto distinct = static_cast<double>(std::unique(some.begin(), some.end()) - some.begin());
    return std::min(all, kOneIn * static_cast<size_t>(distinct + 4 * std::sqrt(distinct) + 64));
  }
};

std::vector<int32_t> every_taxon(const Taxonomy& taxonomy) {
  std::vector<int32_t> taxa(taxonomy.size());
  std::iota(taxa.begin(), taxa.end(), 0);
  return taxa;
}

}  // namespace

class KmerTableBuilder {
 public:
  KmerTableBuilder(const Taxonomy& taxonomy, int64_t density, size_t buckets)
      : taxonomy_(taxonomy),
        buckets_(std::make_shared<std::vector<Bucket>>(buckets)),
        entries_(buckets_->data()->entries, buckets * KmerTable::kBucketEntries),
        table_(density, every_taxon(taxonomy), entries_, buckets_) {}

  void add(size_t taxon, std::span<const Kmer> kmers) {
    for (const Kmer& kmer : kmers) __builtin_prefetch(&entries_[table_.home_of(kmer.hash)]);
    for (const Kmer& kmer : kmers) add(static_cast<uint32_t>(taxon), kmer.hash);
  }

  BuiltTable finish() && { return {table_, SharedKmers(std::move(holders_)), kmers_}; }

 private:
  struct alignas(KmerTable::kBucketEntries * sizeof(uint32_t)) Bucket {
    uint32_t entries[KmerTable::kBucketEntries];
  };

  void add(uint32_t taxon, uint64_t hash) {
    const uint32_t fingerprint = table_.fingerprint_of(hash);
    size_t at = table_.home_of(hash);
    while (entries_[at] != 0 && (entries_[at] & table_.fingerprint_mask_) != fingerprint)
      at = at + 1 == entries_.size() ? 0 : at + 1;
    uint32_t& entry = entries_[at];
    if (entry == 0) {
      entry = fingerprint | taxon;
      ++kmers_;
      return;
    }
    const uint32_t known = entry & (table_.repeat_bit_ - 1);
    if (known != taxon) holders_.push_back({hash, taxon});
    if (known != taxon && taxonomy_.is_class(known)) holders_.push_back({hash, known});
    entry = fingerprint | table_.repeat_bit_ | static_cast<uint32_t>(taxonomy_.common_ancestor(known, taxon));
  }

  const Taxonomy& taxonomy_;
  std::shared_ptr<std::vector<Bucket>> buckets_;
  std::span<uint32_t> entries_;
  KmerTable table_;
  std::vector<SharedKmers::Holder> holders_;
  int64_t kmers_ = 0;
};

SharedKmers::SharedKmers(std::vector<Holder> holders) : holders_(std::move(holders)) {
  std::ranges::sort(holders_);
  holders_.erase(std::unique(holders_.begin(), holders_.end()), holders_.end());
  holders_.shrink_to_fit();
}

std::span<const SharedKmers::Holder> SharedKmers::holders_of(uint64_t hash) const {
  const auto first = std::ranges::lower_bound(holders_, hash, {}, &Holder::hash);
  return {first, std::find_if(first, holders_.end(), [&](const Holder& holder) { return holder.hash != hash; })};
}

BuiltTable build_kmer_table(const Genome& genome, std::span<const IndexedStretch> stretches, const Taxonomy& taxonomy,
                            KmerSampling sampling) {
  // Of a bucket's 16 entries. With more, a miss would often have to read a second bucket.
  constexpr size_t kFilledEntries = 13;
  StretchKmers source{genome, stretches, sampling};
  source.find_repeats();
  KmerTableBuilder builder(taxonomy, sampling.density, source.most_distinct() / kFilledEntries + 1);
  source.visit_all([&](size_t taxon, std::span<const Kmer> kmers) { builder.add(taxon, kmers); });
  return std::move(builder).finish();
}

}  // namespace dnamamba::io
