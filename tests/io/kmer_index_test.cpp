#include "reference/kmer_index.hpp"

#include "io/sequence/hit_counts.hpp"
#include "io/sequence/kmer_table_builder.hpp"
#include "tests/support/bases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/taxonomy.hpp"

namespace dnamamba::test {
namespace {

constexpr int64_t kKmerLength = 21;

std::multiset<uint64_t> sampled(const std::string& letters, int64_t density) {
  std::vector<io::Kmer> kmers;
  io::sample_kmers(tokens_of(letters), {kKmerLength, density}, kmers);
  std::multiset<uint64_t> hashes;
  for (const io::Kmer& kmer : kmers) hashes.insert(kmer.hash);
  return hashes;
}

class KmerIndex : public testing::Test {
 protected:
  [[nodiscard]] io::KmerIndex build(int64_t density, bool only_repeats = false) const {
    std::vector<io::IndexedStretch> stretches;
    stretches.reserve(letters_.size());
    for (size_t i = 0; i < letters_.size(); ++i)
      stretches.push_back({{i, {0, std::ssize(letters_[i])}}, io::Taxonomy::of_class(i), only_repeats});
    const io::Genome genome = genome_of({{"human", letters_[0]}, {"mouse", letters_[1]}, {"yeast", letters_[2]}});
    return {kKmerLength, {io::build_kmer_table(genome, stretches, taxonomy_, {kKmerLength, density}).table}};
  }

  [[nodiscard]] std::vector<io::Kmer> look_up(const io::KmerIndex& index, const std::string& letters) const {
    std::vector<io::Kmer> kmers;
    index.sample(tokens_of(letters), kmers);
    index.look_up(kmers, taxonomy_);
    return kmers;
  }

  [[nodiscard]] io::HitCounts::Clade clade_of(const io::HitCounts& counts, const std::string& name) const {
    const auto found = std::ranges::find(counts.clades, taxonomy_.find(name).value(), &io::HitCounts::Clade::taxon);
    return found == counts.clades.end() ? io::HitCounts::Clade() : *found;
  }

  io::Taxonomy taxonomy_ = small_taxonomy();
  std::string of_mammals_ = random_dna(900, 1), of_all_ = random_dna(700, 2), repeat_ = random_dna(300, 3),
              own_ = random_dna(9000, 4);
  std::vector<std::string> letters_{own_ + of_mammals_ + repeat_ + "NN" + of_all_ + repeat_,
                                    reverse_complement(of_mammals_) + random_dna(5000, 5) + of_all_,
                                    of_all_ + random_dna(3000, 6, 0.2)};
};

TEST_F(KmerIndex, BothStrandsSampleTheSameKmers) {
  for (int64_t seed = 0; seed < 20; ++seed) {
    const std::string dna = random_dna(40 + 97 * seed, seed) + 'N' + random_dna(60, -seed);
    EXPECT_EQ(sampled(dna, 4), sampled(reverse_complement(dna), 4));
    EXPECT_TRUE(std::ranges::includes(sampled(dna, 4), sampled(dna, 32)));
  }
  EXPECT_NEAR(static_cast<double>(sampled(random_dna(80000, 1), 8).size()), 10000, 400);
}

TEST_F(KmerIndex, TandemRepeatsAndGapsAreNotSampled) {
  for (const std::string unit : {"A", "CA", "CCCTAA", "GATTACA"}) {
    std::string dna;
    while (dna.size() < 200) dna += unit;
    dna[100] = dna[100] == 'G' ? 'C' : 'G';
    EXPECT_THAT(sampled(dna, 1), testing::IsEmpty()) << unit;
  }
  EXPECT_EQ(sampled(random_dna(20, 1) + 'N' + random_dna(21, 2), 1).size(), 1);
}

TEST_F(KmerIndex, EachKmerHasTheCommonAncestorOfItsHolders) {
  const auto holders = reference::kmer_holders(letters_, kKmerLength);
  const std::string read = letters_[0] + random_dna(20000, 7) + reverse_complement(letters_[1]) + letters_[2];
  for (const int64_t density : {1, 8}) {
    const std::vector<io::Kmer> kmers = look_up(build(density), read);
    EXPECT_GT(std::ssize(kmers), std::ssize(read) / density * 9 / 10);
    for (const io::Kmer& kmer : kmers) {
      const auto found = holders.find(reference::canonical(read.substr(kmer.position + 1 - kKmerLength, kKmerLength)));
      ASSERT_EQ(kmer.is_hit(), found != holders.end()) << kmer.position;
      if (!kmer.is_hit()) continue;
      size_t ancestor = io::Taxonomy::of_class(*found->second.begin());
      for (const size_t holder : found->second)
        ancestor = taxonomy_.common_ancestor(ancestor, io::Taxonomy::of_class(holder));
      ASSERT_EQ(kmer.taxon, ancestor) << kmer.position;
      ASSERT_EQ(kmer.repeats, found->second.size() > 1) << kmer.position;
    }
  }
}

TEST_F(KmerIndex, ASampleCanKeepOnlyItsRepeats) {
  const io::KmerIndex index = build(4, /*only_repeats=*/true);
  const std::vector<io::Kmer> repeated = look_up(index, repeat_), single = look_up(index, own_);
  ASSERT_FALSE(repeated.empty() || single.empty());
  EXPECT_TRUE(std::ranges::all_of(repeated, &io::Kmer::is_hit));
  EXPECT_TRUE(std::ranges::none_of(single, &io::Kmer::is_hit));
}

TEST_F(KmerIndex, HitsAddUpOverCladesAndPieces) {
  const io::KmerIndex index = build(4);
  const auto count = [&](const std::string& read) {
    return io::HitCounts(std::ssize(read), look_up(index, read), taxonomy_);
  };
  const auto kmers_in = [&](const std::string& read) { return static_cast<float>(sampled(read, 4).size()); };
  io::HitCounts counts = count(own_.substr(0, 320));
  counts.add(count(of_mammals_));
  counts.add(count(random_dna(500, 8)));
  EXPECT_EQ(counts.bases, 1720);
  EXPECT_EQ(clade_of(counts, "human").hits, kmers_in(own_.substr(0, 320)));
  EXPECT_EQ(clade_of(counts, "human").short_blocks, 10);
  EXPECT_EQ(clade_of(counts, "Mammalia").direct, kmers_in(of_mammals_));
  EXPECT_EQ(clade_of(counts, "Eukaryota").hits, clade_of(counts, "human").hits + kmers_in(of_mammals_));
  EXPECT_EQ(clade_of(counts, "mouse").hits, 0);
}

TEST_F(KmerIndex, ACrowdedTableIgnoresALoneHit) {
  // With every bucket holding the same k-mer, a table of any size is easy to make.
  const auto hits_in = [&](int64_t entries, const std::string& read) {
    std::vector<uint32_t> table(entries);
    for (size_t i = 0; i < table.size(); i += io::KmerTable::kBucketEntries) table[i] = 1U << 20U;
    std::vector<io::Kmer> kmers;
    for (const char mark : read) kmers.push_back({.hash = mark == 'x' ? 1U << 20U : 1U << 21U});
    io::KmerTable(io::kSparsestIndex, {1}, table, nullptr).look_up(kmers, taxonomy_);
    std::string marks;
    for (const io::Kmer& kmer : kmers) marks += kmer.is_hit() ? 'x' : '.';
    return marks;
  };
  constexpr int64_t kCrowded = io::KmerTable::kCrowdedKmers / io::kSparsestIndex;
  EXPECT_EQ(hits_in(kCrowded / 2, "x....x...x....x"), "x....x...x....x");
  EXPECT_EQ(hits_in(kCrowded, "x....x...x....x"), ".....x...x.....");
  EXPECT_EQ(hits_in(kCrowded, "..x...."), "..x....");
}

TEST_F(KmerIndex, ScatteredHitsAreNoStretch) {
  const io::KmerIndex index = build(1);
  std::string scattered;
  for (int64_t i = 0; i < 30; ++i) scattered += own_.substr(100 * i, kKmerLength) + random_dna(200, i + 10);
  for (const auto& [read, has_stretch] :
       {std::pair{scattered, false}, {random_dna(5000, 9) + own_.substr(0, 150), true}}) {
    const io::HitCounts::Clade human = clade_of({std::ssize(read), look_up(index, read), taxonomy_}, "human");
    EXPECT_GE(human.hits, 30);
    EXPECT_EQ(human.has_stretch(), has_stretch);
  }
}

}  // namespace
}  // namespace dnamamba::test
