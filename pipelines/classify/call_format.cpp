#include "pipelines/classify/call_format.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "io/base/tsv.hpp"

namespace dnamamba::pipelines {
namespace {

bool shows_probabilities(const ClassifyOptions& options, const Classifier& classifier) {
  return classifier.chooses_taxon() ? options.probabilities : classifier.task == models::Task::multi_label;
}

// Several times as fast as fmt, and a run of short reads spends much of its time here.
std::string six_decimals(double probability) {
  std::array<char, 16> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), probability, std::chars_format::fixed, 6).ptr};
}

const std::string& class_name(const io::Taxonomy& taxonomy, size_t label) {
  return taxonomy[io::Taxonomy::of_class(label)].name;
}

// `label`, `taxid` and `confidence`.
std::string label_fields(const io::Taxonomy& taxonomy, const Call& call) {
  if (!call.labels.empty()) {
    std::string names;
    for (const size_t label : call.labels) names += (names.empty() ? "" : ";") + class_name(taxonomy, label);
    return fmt::format("{}\tNA\t{:.6f}", io::tsv_field(names), call.confidence);
  }
  const std::string label = io::tsv_field(taxonomy.label(call.taxon));
  if (call.taxon == io::Taxonomy::kRoot) return label + "\t0\tNA";
  const int64_t taxid = taxonomy[call.taxon].taxid;
  return fmt::format(FMT_COMPILE("{}\t{}\t{}"), label, taxid == 0 ? "NA" : std::to_string(taxid),
                     six_decimals(call.confidence));
}

// `best_label` and `best_confidence`.
std::string best_fields(const io::Taxonomy& taxonomy, const Call& call) {
  if (!call.best) return "NA\tNA";
  return io::tsv_field(taxonomy[call.best->taxon].name) + '\t' + six_decimals(call.best->confidence);
}

// A spreadsheet's cell holds little, so only the BED has all of many spans.
std::string foreign_field(const io::Taxonomy& taxonomy, const Call& call) {
  constexpr size_t kMostListed = 20;
  if (call.foreign.empty()) return "NA";
  std::string text;
  for (const auto& [range, taxon, confidence] :
       std::span(call.foreign).first(std::min(kMostListed, call.foreign.size())))
    text += fmt::format("{}{}:{}-{}", text.empty() ? "" : ";", taxonomy[taxon].name, range.start, range.end);
  if (call.foreign.size() > kMostListed) text += fmt::format(";and {} more", call.foreign.size() - kMostListed);
  return io::tsv_field(text);
}

std::string table_line(const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                       const Call& call) {
  const io::Taxonomy& taxonomy = classifier.taxonomy;
  fmt::memory_buffer line;
  const fmt::appender out(line);
  line.append(io::tsv_field(query.origin->first.id));
  if (classifier.task == models::Task::regression) {
    fmt::format_to(out, "\t{}\t{}", call.length, call.value ? fmt::format("{:.6g}", *call.value) : "NA");
  } else {
    fmt::format_to(out, FMT_COMPILE("\t{}\t{}\t{}"), call.length, label_fields(taxonomy, call),
                   best_fields(taxonomy, call));
  }
  fmt::format_to(out, FMT_COMPILE("\t{}"), call.reason.empty() ? "NA" : call.reason);
  if (options.scans()) fmt::format_to(out, "\t{}\t{}", query.mates[0].range.start, query.mates[0].range.end);
  for (size_t label = 0; shows_probabilities(options, classifier) && label < taxonomy.class_count(); ++label) {
    const std::optional<double> probability = call.probability_of_class(label);
    line.append('\t' + (probability ? six_decimals(*probability) : "NA"));
  }
  if (classifier.finds_foreign_spans()) line.append('\t' + foreign_field(taxonomy, call));
  return fmt::to_string(line);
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

std::vector<std::string> call_columns(const ClassifyOptions& options, const Classifier& classifier) {
  if (options.format == CallFormat::kraken) return {};
  std::vector<std::string> columns{"id",         "length",     "label",           "taxid",
                                   "confidence", "best_label", "best_confidence", "reason"};
  if (classifier.task == models::Task::regression) columns = {"id", "length", "value", "reason"};
  if (options.scans()) columns.insert(columns.end(), {"start", "end"});
  for (size_t label = 0; shows_probabilities(options, classifier) && label < classifier.taxonomy.class_count(); ++label)
    columns.push_back("p_" + class_name(classifier.taxonomy, label));
  if (classifier.finds_foreign_spans()) columns.emplace_back("foreign");
  return columns;
}

std::string call_line(const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                      const Call& call) {
  return (options.format == CallFormat::kraken ? kraken_line : table_line)(options, classifier, query, call);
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
