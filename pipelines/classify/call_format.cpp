#include "pipelines/classify/call_format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/tsv.hpp"

namespace dnamamba::pipelines {
namespace {

bool shows_probabilities(const ClassifyOptions& options, const Classifier& classifier) {
  return classifier.chooses_taxon() ? options.probabilities : classifier.task == models::Task::multi_label;
}

const std::string& class_name(const io::Taxonomy& taxonomy, size_t label) {
  return taxonomy[io::Taxonomy::of_class(label)].name;
}

// `label`, `taxid` and `confidence`.
void add_label(io::RowCells& row, const io::Taxonomy& taxonomy, const Call& call) {
  if (!call.labels.empty()) {
    std::string names;
    for (const size_t label : call.labels) names += (names.empty() ? "" : ";") + class_name(taxonomy, label);
    row.text(names);
    row.optional_integer({});
    row.decimal(call.confidence);
  } else if (call.taxon == io::Taxonomy::kRoot) {
    row.text(io::kUnclassified);
    row.optional_integer(0);
    row.decimal({});
  } else {
    const io::Taxon& taxon = taxonomy[call.taxon];
    row.text(taxon.name);
    row.optional_integer(taxon.taxid == 0 ? std::nullopt : std::optional(taxon.taxid));
    row.decimal(call.confidence);
  }
}

// `best_label` and `best_confidence`.
void add_best(io::RowCells& row, const io::Taxonomy& taxonomy, const Call& call) {
  row.text(call.best ? std::optional<std::string_view>(taxonomy[call.best->taxon].name) : std::nullopt);
  row.decimal(call.best ? std::optional(call.best->confidence) : std::nullopt);
}

// A spreadsheet's cell holds little, so only the BED has all of many spans.
std::string foreign_field(const io::Taxonomy& taxonomy, const Call& call) {
  constexpr size_t kMostListed = 20;
  std::string text;
  for (const auto& [range, taxon, confidence] :
       std::span(call.foreign).first(std::min(kMostListed, call.foreign.size())))
    text += fmt::format("{}{}:{}-{}", text.empty() ? "" : ";", taxonomy[taxon].name, range.start, range.end);
  if (call.foreign.size() > kMostListed) text += fmt::format(";and {} more", call.foreign.size() - kMostListed);
  return text;
}

// The last field is that of Kraken 2's quick mode, which has no k-mers to list either.
std::string kraken_line(const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                        const Call& call) {
  const io::Fragment& fragment = *query.origin;
  std::string id = fragment.first.id;
  if (options.scans()) id += fmt::format(":{}-{}", query.mates[0].range.start, query.mates[0].range.end);
  const std::string length = fragment.second
                                 ? fmt::format("{}|{}", fragment.first.bases.size(), fragment.second->bases.size())
                                 : std::to_string(call.length);
  if (call.taxon == io::Taxonomy::kRoot) return fmt::format("U\t{}\t0\t{}\t0:0", io::plain_field(id), length);
  return fmt::format("C\t{0}\t{1}\t{2}\t{1}:Q", io::plain_field(id), classifier.taxonomy.number(call.taxon), length);
}

}  // namespace

io::TableColumns call_columns(const ClassifyOptions& options, const Classifier& classifier) {
  if (options.format == CallFormat::kraken) return {};
  using enum io::CellKind;
  io::TableColumns columns{{"id", text}, {"length", integer}};
  if (classifier.task == models::Task::regression) {
    columns.push_back({"value", real});
  } else {
    columns.insert(columns.end(), {{"label", text}, {"taxid", optional_integer}, {"confidence", real}});
    columns.insert(columns.end(), {{"best_label", text}, {"best_confidence", real}});
  }
  columns.push_back({"reason", text});
  if (options.scans()) columns.insert(columns.end(), {{"start", integer}, {"end", integer}});
  for (size_t label = 0; shows_probabilities(options, classifier) && label < classifier.taxonomy.class_count(); ++label)
    columns.push_back({"p_" + class_name(classifier.taxonomy, label), real});
  if (classifier.finds_foreign_spans()) columns.push_back({"foreign", text});
  return columns;
}

void add_call_cells(io::RowCells& row, const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                    const Call& call) {
  const io::Taxonomy& taxonomy = classifier.taxonomy;
  row.text(query.origin->first.id);
  row.integer(call.length);
  if (classifier.task == models::Task::regression) {
    row.real(call.value);
  } else {
    add_label(row, taxonomy, call);
    add_best(row, taxonomy, call);
  }
  row.text_unless_empty(call.reason);
  if (options.scans()) {
    row.integer(query.mates[0].range.start);
    row.integer(query.mates[0].range.end);
  }
  for (size_t label = 0; shows_probabilities(options, classifier) && label < taxonomy.class_count(); ++label)
    row.decimal(call.probability_of_class(label));
  if (classifier.finds_foreign_spans()) row.text_unless_empty(foreign_field(taxonomy, call));
}

std::string call_line(const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                      const Call& call) {
  if (options.format == CallFormat::kraken) return kraken_line(options, classifier, query, call);
  io::TsvLine line;
  add_call_cells(line, options, classifier, query, call);
  return line.take();
}

std::string foreign_bed_lines(const io::Taxonomy& taxonomy, const Query& query, const Call& call) {
  std::string lines;
  for (const auto& [range, taxon, confidence] : call.foreign) {
    std::string name = taxonomy[taxon].name;
    std::ranges::replace(name, ' ', '_');
    lines += fmt::format("{}\t{}\t{}\t{}\t{:.0f}\n", io::plain_field(query.origin->first.id), range.start, range.end,
                         io::tsv_field(name), 1000 * confidence);
  }
  return lines;
}

}  // namespace dnamamba::pipelines
