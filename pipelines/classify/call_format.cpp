#include "pipelines/classify/call_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "io/base/tsv.hpp"

namespace dnamamba::pipelines {
namespace {

bool shows_probabilities(const ClassifyOptions& options, const Classifier& classifier) {
  return classifier.chooses_taxon() ? options.probabilities : classifier.task == models::Task::multi_label;
}

// A run of short reads spends much of its time on its lines, so each cell is written in place, after its tab.
void add_text(std::string& line, std::string_view text) { io::append_tsv_field(line += '\t', text); }

void add_integer(std::string& line, int64_t number) {
  const fmt::format_int digits(number);
  (line += '\t').append(digits.data(), digits.size());
}

// With six decimals.
void add_probability(std::string& line, double probability) {
  constexpr int64_t kMillion = 1'000'000;
  const double millionths = probability * kMillion, nearest = std::rint(millionths);
  // Near a tie, the product's own rounding could decide it.
  const bool is_plain = !std::signbit(probability) && probability <= 1 && std::abs(millionths - nearest) < 0.499999;
  if (!is_plain) {
    line += fmt::format("\t{:.6f}", probability);
    return;
  }
  // The million keeps the leading zeros, and the point then takes its place.
  const auto count = static_cast<int64_t>(nearest);
  std::array<char, 9> text{'\t', count == kMillion ? '1' : '0'};
  std::to_chars(text.begin() + 2, text.end(), kMillion + count % kMillion);
  text[2] = '.';
  line.append(text.data(), text.size());
}

const std::string& class_name(const io::Taxonomy& taxonomy, size_t label) {
  return taxonomy[io::Taxonomy::of_class(label)].name;
}

// `label`, `taxid` and `confidence`.
void add_label(std::string& line, const io::Taxonomy& taxonomy, const Call& call) {
  if (!call.labels.empty()) {
    std::string names;
    for (const size_t label : call.labels) names += (names.empty() ? "" : ";") + class_name(taxonomy, label);
    line += fmt::format("\t{}\tNA\t{:.6f}", io::tsv_field(names), call.confidence);
  } else if (call.taxon == io::Taxonomy::kRoot) {
    add_text(line, io::kUnclassified);
    line += "\t0\tNA";
  } else {
    const io::Taxon& taxon = taxonomy[call.taxon];
    add_text(line, taxon.name);
    taxon.taxid == 0 ? add_text(line, "NA") : add_integer(line, taxon.taxid);
    add_probability(line, call.confidence);
  }
}

// `best_label` and `best_confidence`.
void add_best(std::string& line, const io::Taxonomy& taxonomy, const Call& call) {
  if (call.best) {
    add_text(line, taxonomy[call.best->taxon].name);
    add_probability(line, call.best->confidence);
  } else {
    line += "\tNA\tNA";
  }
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
  return text;
}

std::string table_line(const ClassifyOptions& options, const Classifier& classifier, const Query& query,
                       const Call& call) {
  const io::Taxonomy& taxonomy = classifier.taxonomy;
  constexpr size_t kUsualBytes = 192;
  std::string line;
  line.reserve(kUsualBytes);
  io::append_tsv_field(line, query.origin->first.id);
  add_integer(line, call.length);
  if (classifier.task == models::Task::regression) {
    line += call.value ? fmt::format("\t{:.6g}", *call.value) : "\tNA";
  } else {
    add_label(line, taxonomy, call);
    add_best(line, taxonomy, call);
  }
  add_text(line, call.reason.empty() ? "NA" : call.reason);
  if (options.scans()) line += fmt::format("\t{}\t{}", query.mates[0].range.start, query.mates[0].range.end);
  for (size_t label = 0; shows_probabilities(options, classifier) && label < taxonomy.class_count(); ++label) {
    const std::optional<double> probability = call.probability_of_class(label);
    probability ? add_probability(line, *probability) : add_text(line, "NA");
  }
  if (classifier.finds_foreign_spans()) add_text(line, foreign_field(taxonomy, call));
  return line;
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
