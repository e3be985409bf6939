#include <fmt/format.h>

#include <numbers>

#include "io/log.hpp"
#include "pipelines/inference.hpp"
#include "pipelines/table_job.hpp"

namespace dnamamba::pipelines {
namespace {

void append_score(const Result& result, std::string& line) {
  const auto out = std::back_inserter(line);
  const int64_t scored = result.known_bases();
  fmt::format_to(out, "\t{}\t{}", result.length(), scored);
  if (scored == 0) {
    fmt::format_to(out, "\tNA\tNA\t{}", missing_reason(result));
  } else {
    const double per_base = result.mean()[0];
    fmt::format_to(out, "\t{:.6f}\t{:.6f}\tNA", per_base * static_cast<double>(scored), -per_base / std::numbers::ln2);
  }
}

}  // namespace

void score(const ScoreOptions& options) {
  run_table_job(options.inference, [&](const models::Model& model) {
    if (!model.card.classes.empty()) {
      io::warn(options.inference.model +
               " was fine-tuned to classify, so its likelihoods mean little; use its base model");
    }
    return TableSpec{Output::log_likelihood,
                     models::Pool::mean,
                     {"length", "scored_bases", "log_likelihood", "bits_per_base", "reason"},
                     append_score};
  });
}

}  // namespace dnamamba::pipelines
