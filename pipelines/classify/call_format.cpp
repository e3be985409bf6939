#include "pipelines/classify/call_format.hpp"

#include <fmt/format.h>

#include "io/base/tsv.hpp"

namespace dnamamba::pipelines {
namespace {

std::string table_line(const ClassifyOptions& options, const io::Taxonomy& taxonomy, const Query& query,
                       const Call& call) {
  const auto [taxon, confidence] = TaxonCall(call);
  std::string line = io::tsv_field(query.origin->first.id);
  const auto out = std::back_inserter(line);
  fmt::format_to(out, "\t{}\t{}", call.length, io::tsv_field(taxonomy.label(taxon)));
  if (taxon == io::Taxonomy::kRoot) {
    line += "\t0\tNA";
  } else {
    const int64_t taxid = taxonomy[taxon].taxid;
    fmt::format_to(out, "\t{}\t{:.6f}", taxid == 0 ? "NA" : std::to_string(taxid), confidence);
  }
  if (call.probabilities.empty()) {
    line += "\tNA\tNA";
  } else {
    fmt::format_to(out, "\t{}\t{:.6f}", io::tsv_field(taxonomy[io::Taxonomy::of_class(call.best_class)].name),
                   call.probabilities[call.best_class]);
  }
  fmt::format_to(out, "\t{}", call.reason.empty() ? "NA" : call.reason);
  if (options.inference.window) fmt::format_to(out, "\t{}\t{}", query.mates[0].range.start, query.mates[0].range.end);
  for (size_t label = 0; options.probabilities && label < taxonomy.class_count(); ++label)
    line += call.probabilities.empty() ? "\tNA" : fmt::format("\t{:.6f}", call.probabilities[label]);
  return line;
}

// The last field is that of Kraken 2's quick mode, which has no k-mers to list either.
std::string kraken_line(const ClassifyOptions& options, const io::Taxonomy& taxonomy, const Query& query,
                        const Call& call) {
  const io::Fragment& fragment = *query.origin;
  std::string id = fragment.first.id;
  if (options.inference.window) id += fmt::format(":{}-{}", query.mates[0].range.start, query.mates[0].range.end);
  const std::string length = fragment.second
                                 ? fmt::format("{}|{}", fragment.first.bases.size(), fragment.second->bases.size())
                                 : std::to_string(call.length);
  if (call.taxon == io::Taxonomy::kRoot) return fmt::format("U\t{}\t0\t{}\t0:0", io::plain_field(id), length);
  return fmt::format("C\t{0}\t{1}\t{2}\t{1}:Q", io::plain_field(id), taxonomy.number(call.taxon), length);
}

}  // namespace

std::vector<std::string> call_columns(const ClassifyOptions& options, const io::Taxonomy& taxonomy) {
  if (options.format == CallFormat::kraken) return {};
  std::vector<std::string> columns(kCallColumns.begin(), kCallColumns.end());
  if (options.inference.window) columns.insert(columns.end(), {"start", "end"});
  for (size_t label = 0; options.probabilities && label < taxonomy.class_count(); ++label)
    columns.push_back("p_" + taxonomy[io::Taxonomy::of_class(label)].name);
  return columns;
}

std::string call_line(const ClassifyOptions& options, const io::Taxonomy& taxonomy, const Query& query,
                      const Call& call) {
  return (options.format == CallFormat::kraken ? kraken_line : table_line)(options, taxonomy, query, call);
}

}  // namespace dnamamba::pipelines
