#include "pipelines/metrics/gene_matches.hpp"

#include <cmath>

namespace dnamamba::pipelines {

double GeneMatches::Counts::f1() const {
  return annotated == 0 ? NAN : 2 * static_cast<double>(right) / static_cast<double>(annotated + called);
}

void GeneMatches::Counts::call(const Key& key) {
  ++called;
  right += present.contains(key) ? 1 : 0;
}

GeneMatches::Key GeneMatches::key_of(io::Strand strand, std::span<const io::Range> parts) {
  Key key{static_cast<int64_t>(strand)};
  for (const io::Range& part : parts) key.insert(key.end(), {part.start, part.end});
  return key;
}

bool GeneMatches::counts(const io::Transcript& gene) const {
  return !plus_strand_only_ || gene.strand == io::Strand::forward;
}

void GeneMatches::begin(const io::Interval& interval) {
  const auto is_inside = [&](io::Range range) { return io::overlap(range, interval.range) == range; };
  exons_.present.clear();
  genes_.present.clear();
  for (const io::Transcript* gene : labels_.genes_in(interval)) {
    if (!counts(*gene)) continue;
    if (std::ranges::all_of(gene->coding, is_inside)) genes_.annotate(key_of(gene->strand, gene->coding));
    for (const io::Range& part : gene->coding) {
      if (is_inside(part)) exons_.annotate(key_of(gene->strand, {&part, 1}));
    }
  }
}

void GeneMatches::add(size_t contig, const ValueRun& run) {
  if (run.is_first()) begin({contig, run.query.whole});
  for (const auto& [gene, score] : finder_.add(run)) {
    if (!counts(gene)) continue;
    genes_.call(key_of(gene.strand, gene.coding));
    for (const io::Range& part : gene.coding) exons_.call(key_of(gene.strand, {&part, 1}));
  }
}

std::vector<Metric> GeneMatches::metrics() const {
  std::vector<Metric> all;
  for (const auto& [name, of] : {std::pair{"exon", &exons_}, {"gene", &genes_}}) {
    const auto right = static_cast<double>(of->right);
    all.insert(all.end(), {{"f1", name, of->f1(), of->annotated},
                           {"precision", name, right / static_cast<double>(of->called), of->called},
                           {"recall", name, right / static_cast<double>(of->annotated), of->annotated}});
  }
  return all;
}

}  // namespace dnamamba::pipelines
