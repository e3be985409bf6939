#include "pipelines/datasets/taxon_index.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/random.hpp"
#include "io/base/units.hpp"

namespace dnamamba::pipelines {
namespace {

// A virus or an organelle costs next to nothing at any density.
constexpr int64_t kSmallGenome = int64_t{1} << 18U;
// Few reads of a large genome fall in a sample of it, but many hold one of its repeats.
constexpr int64_t kLargeSample = int64_t{1} << 24U;

// Joined where they touch, so that no k-mer is lost between the parts.
std::vector<io::IndexedStretch> indexed_stretches(const TaxonGenomes& genomes) {
  io::Intervals intervals = genomes.split.train;
  intervals.insert(intervals.end(), genomes.split.valid.begin(), genomes.split.valid.end());
  std::ranges::sort(intervals, {}, [](const io::Interval& each) { return std::pair(each.contig, each.range.start); });
  std::vector<io::IndexedStretch> stretches;
  for (const io::Interval& next : intervals) {
    const size_t file = genomes.genome.contigs[next.contig].file;
    if (!genomes.listed.files[file].is_indexed()) continue;
    io::Interval* last = stretches.empty() ? nullptr : &stretches.back().interval;
    if (last != nullptr && last->contig == next.contig && last->range.end == next.range.start) {
      last->range.end = next.range.end;
    } else {
      stretches.push_back({next, genomes.tree.of_files[file]});
    }
  }
  return stretches;
}

}  // namespace

TaxonIndex::TaxonIndex(const TaxonGenomes& genomes, int64_t density, std::optional<io::KmerIndex> stock)
    : taxonomy_(genomes.tree.taxonomy()),
      densities_(taxonomy_.size(), density),
      only_repeats_(genomes.listed.files.size()),
      index_(std::move(stock).value_or(io::KmerIndex{kDefaultIndexKmer})) {
  const io::Stopwatch watch;
  stock_ = index_.tables;
  std::vector<io::IndexedStretch> stretches = indexed_stretches(genomes);
  const auto file_of = [&](const io::IndexedStretch& each) {
    return genomes.genome.contigs[each.interval.contig].file;
  };
  std::vector<int64_t> class_bases(taxonomy_.size()), file_bases(only_repeats_.size());
  for (const io::IndexedStretch& stretch : stretches) {
    class_bases[stretch.taxon] += genomes.genome.known_bases(stretch.interval);
    file_bases[file_of(stretch)] += genomes.genome.known_bases(stretch.interval);
  }
  const int64_t densest = std::min(density, kDefaultIndexDensity);
  for (size_t file = 0; file < file_bases.size(); ++file) {
    const TaxonFiles::File& listed = genomes.listed.files[file];
    const size_t taxon = genomes.tree.of_files[file];
    if (!listed.is_indexed()) continue;
    if (class_bases[taxon] == 0)
      throw Error(fmt::format("{}: it leaves '{}' no bases to index", listed.path, taxonomy_[taxon].name));
    if (class_bases[taxon] <= kSmallGenome) densities_[taxon] = densest;
    only_repeats_[file] =
        listed.extent == Extent::sample && class_bases[taxon] > kLargeSample && file_bases[file] > kSmallGenome;
  }
  for (io::IndexedStretch& stretch : stretches) stretch.only_repeats = only_repeats_[file_of(stretch)];

  densest_ = io::build_kmer_table(genomes.genome, stretches, taxonomy_, {index_.kmer_length, densest});
  int64_t kmers = 0, bytes = 0;
  for (const int64_t each : std::set{densest, density}) {
    std::vector<io::IndexedStretch> own = stretches;
    std::erase_if(own, [&](const io::IndexedStretch& stretch) { return densities_[stretch.taxon] != each; });
    if (own.empty()) continue;
    std::optional<io::BuiltTable> apart;
    if (density != densest) apart = io::build_kmer_table(genomes.genome, own, taxonomy_, {index_.kmer_length, each});
    const io::BuiltTable& built = apart ? *apart : *densest_;
    index_.tables.push_back(built.table);
    kmers += built.kmers;
    bytes += static_cast<int64_t>(built.table.entries().size_bytes());
  }
  io::note(fmt::format("indexed {} in {}: {}", io::count_of(kmers, fmt::format("{}-mer", index_.kmer_length)),
                       io::format_duration(watch.seconds()), io::format_bytes(static_cast<double>(bytes))));
}

int64_t TaxonIndex::density_of(size_t taxon, const Hiding& hiding) const {
  if (hiding.regrafting == 0) return densities_[taxon];
  const double share = io::Random{hiding.regrafting}.uniform();
  const bool is_chosen = io::Random{hiding.regrafting, static_cast<int64_t>(taxon)}.uniform() < 2 * share;
  return is_chosen ? densest_->table.density : densities_[taxon];
}

void TaxonIndex::hide(io::Kmer& kmer, const Hiding& hiding) const {
  const io::Kmer found = kmer;
  kmer.forget_holders();
  if (!found.repeats && found.position >= hiding.locus.start && found.position < hiding.locus.end) return;
  const auto add_unless_hidden = [&](size_t holder) {
    const int64_t density = density_of(holder, hiding);
    if (kmer.is_sampled_at(density) && !(hiding.clade && taxonomy_.contains(*hiding.clade, holder)))
      kmer.add_holder(holder, density, taxonomy_);
  };
  if (taxonomy_.is_class(found.taxon)) {
    add_unless_hidden(found.taxon);
    kmer.repeats = kmer.is_hit() && found.repeats;
    return;
  }
  for (const io::SharedKmers::Holder& holder : densest_->shared.holders_of(found.hash)) add_unless_hidden(holder.taxon);
}

std::vector<io::Kmer> TaxonIndex::look_up(std::span<const io::Token> tokens, const Hiding& hiding) const {
  int64_t density = densest_->table.density;
  if (hiding.regrafting == 0) density = std::ranges::min_element(index_.tables, {}, &io::KmerTable::density)->density;
  std::vector<io::Kmer> kmers;
  io::sample_kmers(tokens, {index_.kmer_length, density}, kmers);
  densest_->table.prefetch(kmers);
  for (const io::KmerTable& table : stock_) table.prefetch(kmers);
  densest_->table.look_up(kmers, taxonomy_);
  for (io::Kmer& kmer : kmers) {
    if (kmer.is_hit()) hide(kmer, hiding);
  }
  for (const io::KmerTable& table : stock_) table.look_up(kmers, taxonomy_);
  return kmers;
}

}  // namespace dnamamba::pipelines
