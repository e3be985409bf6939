#include <fmt/format.h>

#include <algorithm>

#include "io/error.hpp"
#include "io/tsv.hpp"
#include "pipelines/inference.hpp"
#include "pipelines/table_job.hpp"

namespace dnamamba::pipelines {
namespace {

io::Pairing pairing_for(const ClassifyOptions& options) {
  if (options.paired && options.interleaved) throw UsageError("give --paired or --interleaved, not both");
  if (options.inference.window) {
    if (options.paired || options.interleaved) throw UsageError("--window gives calls along single records, not pairs");
    return io::Pairing::none;
  }
  if (options.paired) return io::Pairing::two_files;
  return options.interleaved ? io::Pairing::interleaved : io::Pairing::flagged;
}

// A class has no taxid of its own; 0 is Kraken's for unclassified.
void append_call(const ClassifyOptions& options, const std::vector<std::string>& labels, const Result& result,
                 std::string& line) {
  const auto out = std::back_inserter(line);
  fmt::format_to(out, "\t{}", result.length());
  std::vector<double> probabilities;
  if (const auto reason = missing_reason(result); !reason.empty()) {
    fmt::format_to(out, "\t{}\t0\tNA\tNA\tNA\t{}", kUnclassified, reason);
  } else {
    probabilities = result.class_probabilities();
    const auto best = std::max_element(probabilities.begin(), probabilities.end());
    const std::string& label = labels[best - probabilities.begin()];
    if (*best >= options.confidence) {
      fmt::format_to(out, "\t{0}\tNA\t{1:.6f}\t{0}\t{1:.6f}\tNA", label, *best);
    } else {
      fmt::format_to(out, "\t{}\t0\tNA\t{}\t{:.6f}\tlow_confidence", kUnclassified, label, *best);
    }
  }
  if (options.inference.window) {
    const io::Range range = result.query.mates[0].range;
    fmt::format_to(out, "\t{}\t{}", range.start, range.end);
  }
  for (size_t i = 0; options.probabilities && i < labels.size(); ++i) {
    line += probabilities.empty() ? "\tNA" : fmt::format("\t{:.6f}", probabilities[i]);
  }
}

}  // namespace

void classify(const ClassifyOptions& options) {
  const io::Pairing pairing = pairing_for(options);
  run_table_job(options.inference, [&](const models::Model& model) {
    if (model.card.classes.empty()) {
      throw Error(fmt::format("{}: it has no class head; train one with `dnamamba finetune`", options.inference.model));
    }
    std::vector<std::string> columns{"length",     "label",           "taxid", "confidence",
                                     "best_label", "best_confidence", "reason"};
    if (options.inference.window) columns.insert(columns.end(), {"start", "end"});
    std::vector<std::string> labels;
    for (const std::string& name : model.card.classes) {
      labels.push_back(io::tsv_field(name));
      if (options.probabilities) columns.push_back("p_" + name);
    }
    return TableSpec{
        Output::class_logits, model.card.pool, pairing, columns,
        [&options, labels](const Result& result, std::string& line) { append_call(options, labels, result, line); }};
  });
}

}  // namespace dnamamba::pipelines
