#include "pipelines/classify/predictions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/tsv.hpp"
#include "pipelines/classify/call_format.hpp"
#include "pipelines/core/taxon_call.hpp"
#include "pipelines/engine/fragment_queries.hpp"
#include "pipelines/engine/head_outputs.hpp"

namespace dnamamba::pipelines {
namespace {

// From `label` to `reason`. The confidence is that of the least sure of the labels.
std::string label_fields(const std::vector<double>& probabilities, const std::vector<std::string>& names,
                         double threshold) {
  std::vector<std::string_view> called;
  double least = 1;
  for (size_t label = 0; label < names.size(); ++label) {
    if (probabilities[label] < threshold) continue;
    called.emplace_back(names[label]);
    least = std::min(least, probabilities[label]);
  }
  const size_t best = likeliest_class(probabilities, names.size());
  const std::string best_fields = fmt::format("{}\t{:.6f}", io::tsv_field(names[best]), probabilities[best]);
  if (called.empty()) return fmt::format("unclassified\t0\tNA\t{}\tlow_confidence", best_fields);
  return fmt::format("{}\tNA\t{:.6f}\t{}\tNA", io::tsv_field(fmt::format("{}", fmt::join(called, ";"))), least,
                     best_fields);
}

}  // namespace

void Predictions::check_options() const {
  if (options.format != CallFormat::tsv || !options.report.empty() || !options.html.empty() ||
      !options.reads_out.empty()) {
    throw UsageError(
        fmt::format("{} is a {} model; --format kraken, --report, --html and --reads-out need one that chooses a class",
                    options.inference.model, models::kTaskNames[static_cast<size_t>(card.task)]));
  }
}

std::vector<std::string> Predictions::columns() const {
  const bool is_value = card.task == models::Task::regression;
  std::vector<std::string> names(kCallColumns.begin(), kCallColumns.end());
  if (is_value) names = {"id", "length", "value", "reason"};
  if (options.inference.window) names.insert(names.end(), {"start", "end"});
  for (size_t label = 0; !is_value && label < card.classes.size(); ++label) names.push_back("p_" + card.classes[label]);
  return names;
}

std::string Predictions::line(const Result& result) const {
  const bool is_value = card.task == models::Task::regression;
  const std::string_view reason = missing_reason(result);
  const std::vector<double> outputs = reason.empty() ? head_outputs(result, card) : std::vector<double>();
  std::string text = fmt::format("{}\t{}\t", io::tsv_field(result.query.origin->first.id), result.length());
  if (outputs.empty()) {
    text.append(is_value ? "NA\t" : "unclassified\t0\tNA\tNA\tNA\t").append(reason);
  } else {
    text += is_value ? fmt::format("{:.6g}\tNA", outputs[0])
                     : label_fields(outputs, card.classes, threshold_for(options, card));
  }
  const io::Range range = result.query.mates[0].range;
  if (options.inference.window) text += fmt::format("\t{}\t{}", range.start, range.end);
  for (size_t label = 0; !is_value && label < card.classes.size(); ++label)
    text += outputs.empty() ? "\tNA" : fmt::format("\t{:.6f}", outputs[label]);
  return text;
}

}  // namespace dnamamba::pipelines
