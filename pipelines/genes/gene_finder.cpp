#include "pipelines/genes/gene_finder.hpp"

#include "pipelines/core/stretches.hpp"

namespace dnamamba::pipelines {

std::vector<FoundGene> GeneFinder::add(const ValueRun& run) {
  const io::Range whole = run.query.whole, wanted{run.range.start - 1, run.range.end + 2};
  if (run.is_first()) strands_ = {{whole, io::Strand::forward, weights_}, {whole, io::Strand::reverse, weights_}};
  const io::Range present = io::overlap(wanted, whole);
  std::string letters(wanted.length(), 'N');
  letters.replace(present.start - wanted.start, present.length(), run.bases().letters(present));
  const auto decode = [&](size_t strand, size_t /*end*/) {
    strands_[strand].add(run.rows, letters);
    if (run.is_last()) strands_[strand].finish();
  };
  for_each_stretch(strands_.size(), decode, 1);

  const int64_t settled = std::min(strands_[0].settled(), strands_[1].settled());
  const auto start_of = [](const FoundGene& gene) { return gene.transcript.span().start; };
  std::vector<FoundGene> genes;
  for (StrandDecoder& strand : strands_) {
    for (; !strand.found.empty() && start_of(strand.found.front()) < settled; strand.found.pop_front())
      genes.push_back(std::move(strand.found.front()));
  }
  std::ranges::sort(genes, {},
                    [&](const FoundGene& gene) { return std::pair(start_of(gene), gene.transcript.strand); });
  return genes;
}

}  // namespace dnamamba::pipelines
