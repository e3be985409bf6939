#include <algorithm>

#include "io/base/checksum.hpp"
#include "io/formats/annotation_reader.hpp"
#include "io/sequence/range_index.hpp"
#include "pipelines/datasets/base_labels.hpp"

namespace dnamamba::pipelines {
namespace {

using models::GeneColumn;

std::vector<std::pair<int64_t, GeneColumn>> sites_of(const io::Transcript& gene) {
  const bool is_forward = gene.strand == io::Strand::forward;
  std::vector<std::pair<int64_t, GeneColumn>> sites;
  // A gap of a few bases mends a frameshift in the assembly.
  constexpr int64_t kShortestSplicedGap = 10;
  for (const io::Range& intron : gene.introns()) {
    if (intron.length() < kShortestSplicedGap) continue;
    sites.emplace_back(intron.start, is_forward ? models::kDonor : models::kAcceptor);
    sites.emplace_back(intron.end - 1, is_forward ? models::kAcceptor : models::kDonor);
  }
  if (gene.has_start) sites.emplace_back(gene.coding_position(1), models::kStart);
  if (gene.has_stop) sites.emplace_back(gene.coding_position(gene.coding_length() - 2), models::kStop);
  return sites;
}

// One strand's region and site at each base of a window. Where genes overlap, the later column wins.
struct StrandColumns {
  io::Range window;
  std::vector<uint8_t> regions = std::vector<uint8_t>(window.length(), models::kOutside);
  std::vector<uint8_t> sites = std::vector<uint8_t>(window.length(), models::kNoSite);

  void raise(io::Range range, uint8_t region) {
    range = io::overlap(range, window);
    for (int64_t i = range.start - window.start; i < range.end - window.start; ++i)
      regions[i] = std::max(regions[i], region);
  }

  void add(const io::Transcript& gene) {
    const io::Range translated{gene.coding.front().start, gene.coding.back().end};
    raise(gene.span(), models::kUtrIntron);
    raise(translated, models::kCodingIntron);
    for (const io::Range& exon : gene.exons) raise(exon, models::kUtrExon);
    gene.for_each_coding_base(window, [&](int64_t position, int64_t place) {
      regions[position - window.start] = static_cast<uint8_t>(models::kCodon + place);
    });
    for (const auto& [position, site] : sites_of(gene)) {
      if (window.holds(position)) sites[position - window.start] = site;
    }
  }
};

class GeneLabels : public BaseLabels {
 public:
  explicit GeneLabels(std::vector<io::AnnotatedContig> annotated, const io::Genome& sequences) {
    card.classes.assign(models::kGeneClasses.begin(), models::kGeneClasses.end());
    card.stranded = true;
    io::Checksum sum;
    for (size_t i = 0; i < annotated.size(); ++i) {
      if (annotated[i].has_rows) contigs.push_back({i, {0, sequences.contigs[i].bases.size()}});
      std::vector<int64_t>& positions = anchors.emplace_back();
      for (const io::Transcript& gene : annotated[i].genes) {
        for (const auto& [position, site] : sites_of(gene)) positions.push_back(position);
      }
      genes_.emplace_back(std::move(annotated[i].genes))
          .for_each_in({0, sequences.contigs[i].bases.size()}, [&](const io::Transcript& gene) {
            sum.add(std::to_string(i) + sign_of(gene.strand))
                .add_values<io::Range>(gene.exons)
                .add_values<io::Range>(gene.coding);
          });
    }
    checksum = sum.finish();
  }

  [[nodiscard]] std::vector<const io::Transcript*> genes_in(const io::Interval& interval) const override {
    std::vector<const io::Transcript*> found;
    genes_[interval.contig].for_each_in(interval.range, [&](const io::Transcript& gene) { found.push_back(&gene); });
    return found;
  }

 private:
  void paint(const LabelRows& rows) const override {
    const io::Range window = rows.window.range;
    std::array strands{StrandColumns{window}, StrandColumns{window}};
    for (const io::Transcript* gene : genes_in(rows.window)) strands[static_cast<size_t>(gene->strand)].add(*gene);
    for (int64_t i = 0; i < window.length(); ++i) {
      for (int64_t strand = 0; strand < 2; ++strand) {
        rows.set(window.start + i, strand * models::kGeneColumns + strands[strand].regions[i], 1);
        rows.set(window.start + i, strand * models::kGeneColumns + strands[strand].sites[i], 1);
      }
    }
  }

  std::vector<io::RangeIndex<io::Transcript>> genes_;
};

}  // namespace

std::unique_ptr<BaseLabels> read_gene_labels(const std::vector<std::string>& paths, const io::Genome& genome) {
  return std::make_unique<GeneLabels>(io::read_annotation(paths, genome), genome);
}

}  // namespace dnamamba::pipelines
