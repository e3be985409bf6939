#include "pipelines/datasets/taxon_reads.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace dnamamba::pipelines {
namespace {

// Each is a share of the reads that it can apply to. They become the model's priors.
constexpr double kStrangers = 0.07, kAccessoryStretches = 0.2, kStrains = 0.5, kUnsampled = 0.85;
constexpr double kRegrafted = 0.5, kDisguised = 0.1, kTails = 0.02, kDrifted = 0.5, kOfNoKnownGroup = 0.3;
constexpr double kMostDivergence = 0.04;
constexpr int64_t kLongestShortRead = 300;

struct GivenKmers final : Supervision {
  std::vector<io::Kmer> looked_up;

  [[nodiscard]] std::optional<std::span<const io::Kmer>> kmers() const override { return looked_up; }
};

io::ReadErrors errors_for(int64_t length, io::Random& random) {
  const double draw = random.uniform();
  if (draw < 0.15) return io::ReadErrors::none;
  if (length <= kLongestShortRead) return draw < 0.92 ? io::ReadErrors::illumina : io::ReadErrors::ont;
  return draw < 0.35 ? io::ReadErrors::hifi : io::ReadErrors::ont;
}

// Up to half of either end.
void replace_end_with_repeat(std::string& letters, io::Random& random) {
  const int64_t length = 1 + random.below(std::ssize(letters) / 2 + 1);
  const std::string tail =
      random.coin() ? io::tandem_repeat(length, random) : std::string(length, "AT"[random.below(2)]);
  letters.replace(random.coin() ? 0 : letters.size() - length, length, tail);
}

// Relatives differ in their GC content, which few examples would otherwise tie to their group.
io::Bases drifted(const io::Bases& bases, io::Random& random) {
  constexpr double kMostDrift = 0.25;
  const bool gains_gc = random.coin();
  const double share = kMostDrift * random.uniform();
  std::string letters = bases.letters({0, bases.size()});
  for (char& letter : letters) {
    const size_t place = std::string_view(gains_gc ? "AT" : "GC").find(letter);
    if (place != std::string_view::npos && random.uniform() < share) letter = (gains_gc ? "GC" : "AT")[place];
  }
  return io::packed(letters);
}

}  // namespace

TaxonReads::TaxonReads(const TaxonGenomes& genomes, const io::Intervals& part, const TaxonIndex& index,
                       TaxonReadRecipe recipe)
    : genomes_(genomes),
      index_(index),
      recipe_(recipe),
      can_hide_(index.taxonomy().size(), true),
      is_sampled_(index.taxonomy().size()) {
  // The model would still know a modelled taxon by its composition, and one of the stock by the stock's index.
  can_hide_[io::Taxonomy::kRoot] = false;
  for (const size_t taxon : genomes.tree.modelled) can_hide_[taxon] = false;
  for (const size_t taxon : genomes.tree.of_stock) can_hide_[taxon] = false;
  for (const size_t taxon : genomes.tree.sampled) is_sampled_[taxon] = true;
  std::map<size_t, io::Intervals> by_file;
  for (const io::Interval& interval : part) by_file[genomes.genome.contigs[interval.contig].file].push_back(interval);
  std::vector<int64_t> bases;
  for (const auto& [file, intervals] : by_file) {
    if (genomes.genome.known_bases(intervals) == 0) continue;
    bases.push_back(genomes.genome.known_bases(intervals));
    sources_.push_back({{genomes.genome, intervals}, file, genomes.tree.of_files[file]});
  }
  weigh_sources(bases);
}

// A class counts as one source however many files it has. Large sources count for more, but only by the root of their
// size, and a crowded domain's count for a little less each. Eukaryotes differ more than their examples show.
void TaxonReads::weigh_sources(const std::vector<int64_t>& bases) {
  constexpr double kIndexedWeight = 3, kEukaryoteExampleWeight = 1.5, kMostBases = 0x1p25;
  constexpr int64_t kEukaryota = 2759;
  const io::Taxonomy& taxonomy = index_.taxonomy();
  std::map<size_t, std::pair<double, double>> of_classes;  // the sum of their files' roots, and the largest
  std::vector<double> weights;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const double weight = weights.emplace_back(std::sqrt(std::min(kMostBases, static_cast<double>(bases[i]))));
    auto& [sum, largest] = of_classes[sources_[i].taxon];
    sum += weight;
    largest = std::max(largest, weight);
  }
  std::map<size_t, double> of_domains;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const size_t taxon = sources_[i].taxon;
    if (taxonomy.is_class(taxon)) weights[i] *= kIndexedWeight * of_classes[taxon].second / of_classes[taxon].first;
    of_domains[taxonomy.domain_of(taxon)] += weights[i];
  }
  double total = 0;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const size_t taxon = sources_[i].taxon, domain = taxonomy.domain_of(taxon);
    const double boost =
        taxonomy[domain].taxid == kEukaryota && !taxonomy.is_class(taxon) ? kEukaryoteExampleWeight : 1;
    sources_[i].weight_through = total += boost * weights[i] / std::pow(of_domains[domain], 0.2);
  }
}

const TaxonReads::Source& TaxonReads::draw_source(io::Random& random) const {
  return *std::ranges::lower_bound(sources_, random.uniform() * sources_.back().weight_through, {},
                                   &Source::weight_through);
}

std::string TaxonReads::draw_letters(const Source& source, io::Random& random, int64_t length) const {
  const io::Interval window = source.windows.sample(random, length, recipe_.max_n);
  return genomes_.genome.bases(window).letters(window.range, random.coin() ? io::Strand::reverse : io::Strand::forward);
}

std::string TaxonReads::draw_decoy(io::Random& random, int64_t length) const {
  const int64_t kind = random.below(3);
  if (kind == 0) return io::random_bases(length, random).letters({0, length});
  if (kind == 1) return io::tandem_repeat(length, random);
  std::string letters = draw_letters(draw_source(random), random, length);
  io::convert_with_bisulfite(letters, random);
  return letters;
}

io::Bases TaxonReads::sequenced(const std::string& letters, io::Random& random) const {
  const io::ReadErrors errors = recipe_.errors ? *recipe_.errors : errors_for(std::ssize(letters), random);
  // Older Nanopore runs have more errors than one round gives, and then only just differ from a relative's clean reads.
  int64_t rounds = 1;
  if (!recipe_.errors && errors == io::ReadErrors::ont) rounds += random.below(5) / 2;
  io::Bases read = io::packed(letters);
  for (; rounds > 0; --rounds) read = io::simulate_read(read, {0, read.size()}, io::Strand::forward, errors, random);
  return read;
}

ReadKind TaxonReads::choose_hiding(const Source& source, io::Random& random, int64_t length, Hiding& hiding,
                                   size_t& label) const {
  const io::Taxonomy& taxonomy = index_.taxonomy();
  if (!taxonomy.is_class(source.taxon)) return ReadKind::stranger;
  if (!genomes_.listed.files[source.file].is_indexed())
    return is_sampled_[source.taxon] ? ReadKind::unsampled : ReadKind::known;
  if (is_sampled_[source.taxon] && (index_.holds_only_repeats_of(source.file) || random.uniform() < kUnsampled)) {
    hiding.locus = {0, length};
    return ReadKind::unsampled;
  }
  if (can_hide_[source.taxon] && random.uniform() < kStrangers) {
    size_t clade = source.taxon;
    while (can_hide_[taxonomy.parent(clade)] && random.coin()) clade = taxonomy.parent(clade);
    hiding.clade = clade;
    label = taxonomy.parent(clade);
    return ReadKind::stranger;
  }
  if (length > kLongestShortRead && random.uniform() < kAccessoryStretches) {
    const int64_t cut = random.below(length);
    hiding.locus = random.coin() ? io::Range{0, cut} : io::Range{cut, length};
  }
  return ReadKind::known;
}

std::vector<double> TaxonReads::label_shares() const {
  constexpr int64_t kDraws = int64_t{1} << 18U;
  std::vector<double> shares(index_.taxonomy().size());
  shares[io::Taxonomy::kRoot] = recipe_.decoys;
  io::Random random{0};
  for (int64_t i = 0; i < kDraws; ++i) {
    const Source& source = draw_source(random);
    size_t label = source.taxon;
    Hiding hiding;
    choose_hiding(source, random, 1, hiding, label);
    shares[label] += (1 - recipe_.decoys) / kDraws;
  }
  return shares;
}

TaxonRead TaxonReads::draw(io::Random& random, int64_t length) const {
  ReadKind kind = ReadKind::decoy;
  size_t label = io::Taxonomy::kRoot;
  Hiding hiding;
  if (recipe_.augments && random.uniform() < kRegrafted) hiding.regrafting = 1 + random.below(int64_t{1} << 40U);
  std::string letters;
  if (random.uniform() < recipe_.decoys) {
    letters = draw_decoy(random, length);
  } else {
    const Source& source = draw_source(random);
    label = source.taxon;
    letters = draw_letters(source, random, length);
    kind = choose_hiding(source, random, std::ssize(letters), hiding, label);
    // Most strains are close.
    if (kind == ReadKind::known && random.uniform() < kStrains)
      io::substitute(letters, kMostDivergence * std::pow(random.uniform(), 2), random);
    if (random.uniform() < kTails) replace_end_with_repeat(letters, random);
  }
  io::Bases bases = sequenced(letters, random);
  std::vector<io::Token> tokens(bases.size());
  bases.write_tokens({0, bases.size()}, io::Strand::forward, tokens.data());
  const auto given = std::make_shared<GivenKmers>();
  given->looked_up = index_.look_up(tokens, hiding);

  // A genome that is grafted on need not look like its relatives, so many hits must overrule any composition.
  const auto hits = std::ranges::count_if(given->looked_up, &io::Kmer::is_hit);
  if (recipe_.augments && kind == ReadKind::known && hits >= 2 && random.uniform() < kDisguised) {
    const std::string other = draw_letters(draw_source(random), random, bases.size());
    if (std::ssize(other) == bases.size() && other.find('N') == std::string::npos) bases = io::packed(other);
  }
  // Drift in a read with hits would teach that a noisy read is a stranger.
  if (recipe_.augments && kind == ReadKind::stranger && hits < 2 && random.uniform() < kDrifted) {
    bases = drifted(bases, random);
    // The groups that have examples are far from all that a domain holds.
    if (hits == 0 && label != io::Taxonomy::kRoot && random.uniform() < kOfNoKnownGroup)
      label = index_.taxonomy().domain_of(label);
  }
  const auto owner = std::make_shared<const io::Bases>(std::move(bases));
  return {{{owner.get(), {0, owner->size()}}, static_cast<int64_t>(label), owner, given}, kind};
}

}  // namespace dnamamba::pipelines
