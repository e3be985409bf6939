#include "pipelines/api/foreign_spans.hpp"

#include <algorithm>
#include <map>

#include "io/sequence/lineage.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr size_t kRoot = io::Taxonomy::kRoot;
// A genome has thousands of pieces, and neighbours err alike. So a piece's odds are capped at kMostOddsOfPiece and
// count only by their ratio to kTellingOdds. The ratios of a span must multiply to kLeastProduct.
constexpr double kTellingOdds = 9, kMostOddsOfPiece = 2000, kLeastProduct = 300;

using Pieces = std::span<const Result::Piece* const>;

size_t commonest_domain(Pieces pieces, const io::Taxonomy& taxonomy) {
  std::map<size_t, double> sums{{kRoot, 0}};
  for (const Result::Piece* piece : pieces) {
    for (const auto& [taxon, probability] : piece->taxa) {
      if (taxon != kRoot && taxonomy.parent(taxon) == kRoot) sums[taxon] += probability;
    }
  }
  return std::ranges::max_element(sums, {}, [](const auto& entry) { return entry.second; })->first;
}

bool is_of_another_phylum(size_t taxon, size_t own, const io::Taxonomy& taxonomy) {
  const size_t shared = taxonomy.common_ancestor(taxon, own);
  const std::optional<size_t> rank = io::main_rank(taxonomy[shared].rank);
  return shared == kRoot || (shared != own && rank && rank < io::main_rank("phylum"));
}

// The highest taxon that marks it as foreign, with its probability; or the root. A genome's own islands and prophages
// look like other phyla and like viruses, so those need a class.
std::pair<size_t, double> foreign_taxon(const Result::Piece& piece, size_t own, const io::Taxonomy& taxonomy) {
  for (const auto& [taxon, probability] : piece.taxa) {
    if (taxon == kRoot || probability <= 0.5 || taxonomy.contains(taxon, own)) continue;
    const bool is_domain = taxonomy.parent(taxon) == kRoot && taxonomy[taxon].taxid != io::kVirusesTaxid;
    if (is_domain || (taxonomy.is_class(taxon) && is_of_another_phylum(taxon, own, taxonomy)))
      return {taxon, probability};
  }
  return {kRoot, 0};
}

// Named by the lowest taxon under `top` that its pieces are sure of on average.
ForeignSpan span_of(Pieces pieces, size_t top, const io::Taxonomy& taxonomy) {
  std::map<size_t, double> means;
  for (const Result::Piece* piece : pieces) {
    for (const auto& [taxon, probability] : piece->taxa)
      means[taxon] += probability / static_cast<double>(pieces.size());
  }
  ForeignSpan span{{pieces.front()->range.start, pieces.back()->range.end}, top, means.at(top)};
  for (const auto& [taxon, mean] : means) {
    if (mean >= kDefaultConfidence && taxonomy.contains(span.taxon, taxon)) span = {span.range, taxon, mean};
  }
  return span;
}

}  // namespace

std::vector<ForeignSpan> foreign_spans(const Result& result, const io::Taxonomy& taxonomy, size_t call) {
  if (result.pieces.empty() || result.query.mates.size() > 1) return {};
  std::vector<const Result::Piece*> pieces;
  pieces.reserve(result.pieces.size());
  for (const Result::Piece& piece : result.pieces) pieces.push_back(&piece);
  std::ranges::sort(pieces, {}, [](const Result::Piece* piece) { return piece->range.start; });
  const size_t own = call == kRoot ? commonest_domain(pieces, taxonomy) : call;

  std::vector<ForeignSpan> spans;
  for (size_t first = 0, end = 0; first < pieces.size(); first = end) {
    const size_t taxon = foreign_taxon(*pieces[first], own, taxonomy).first;
    double product = 1;
    for (; end < pieces.size(); ++end) {
      const auto [next, probability] = foreign_taxon(*pieces[end], own, taxonomy);
      if (next != taxon) break;
      const double odds = probability / std::max(1 - probability, 1 / kMostOddsOfPiece);
      product *= std::max(1.0, odds / kTellingOdds);
    }
    if (product >= kLeastProduct) spans.push_back(span_of(Pieces(pieces).subspan(first, end - first), taxon, taxonomy));
  }
  return spans;
}

}  // namespace dnamamba::pipelines
