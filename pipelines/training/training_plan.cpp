#include "pipelines/training/training_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/base/error.hpp"
#include "io/base/units.hpp"

namespace dnamamba::pipelines {
namespace {

// Wider models need lower rates, and Mamba-2 bears twice that of the others. docs/benchmarks/pretraining.md has the
// measurements.
double default_learning_rate(const TrainingOptions& options, const TrainingJob& job, const models::Config& config) {
  constexpr double kRateAtWidth128 = 4e-3, kShareForTrainedWeights = 0.25, kStepsInOne = 1e6;
  if (options.freeze) return job.continued_learning_rate;
  double suited = kRateAtWidth128 * std::pow(128 / static_cast<double>(config.width), 1.5);
  if (models::mixer_of(config).option_name == "mamba2") suited *= 2;
  if (!options.model.empty()) suited *= kShareForTrainedWeights;
  // Rounded, so that the log shows few digits.
  suited = std::round(suited * kStepsInOne) / kStepsInOne;
  return std::min(suited, options.model.empty() ? job.fresh_learning_rate : job.continued_learning_rate);
}

}  // namespace

int64_t choose_micro_batch(const TrainingOptions& options, const Runtime& runtime, int64_t fitting, int64_t length,
                           int64_t patch) {
  constexpr int64_t kFewestCpuRows = 4096, kCpuRowsPerThread = 1024;
  auto rows = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(fitting)));
  if (runtime.device().is_cpu())
    rows = std::min(rows, patch * std::max(kFewestCpuRows, kCpuRowsPerThread * runtime.threads()));
  if (kernels::padded_to_tiles(length) <= fitting) rows = std::max(rows, kernels::padded_to_tiles(length));
  return std::min(fitting, options.micro_batch_tokens.value_or(rows));
}

Schedule plan_schedule(const TrainingOptions& options, const TrainingJob& job, const models::Config& config,
                       int64_t length, int64_t group_size, int64_t training_bases, double rate, double seconds_spent) {
  double tokens = options.epochs.value_or(job.default_epochs) * static_cast<double>(training_bases);
  if (!options.epochs)
    tokens = options.tokens ? static_cast<double>(*options.tokens)
                            : std::clamp(tokens, job.fewest_default_tokens, job.most_default_tokens);

  Schedule schedule{.length = length, .length_warmup = options.length_warmup};
  if (options.max_time) {
    schedule.seconds = job.scheduled_share_of_time * *options.max_time - seconds_spent;
    if (*schedule.seconds <= 0)
      throw Error(fmt::format("starting up took {}, which leaves none of --max-time for training; raise it",
                              io::format_duration(seconds_spent)));
  }
  const double expected = schedule.seconds ? std::min(tokens, rate * *schedule.seconds) : tokens;
  const int64_t windows = options.batch_tokens ? *options.batch_tokens / length
                                               : std::max(job.fewest_default_windows,
                                                          default_batch_tokens(expected, job.default_steps) / length);
  schedule.batch_tokens = std::max<int64_t>(1, windows / group_size) * group_size * length;
  // A table's rows may be far shorter than its longest.
  if (job.data != nullptr && job.label_files.empty()) schedule.batch_tokens = options.batch_tokens.value_or(length);
  schedule.steps =
      std::llround(std::clamp(std::ceil(tokens / static_cast<double>(schedule.batch_tokens)), 1.0, 0x1p53));
  schedule.peak_learning_rate = options.learning_rate.value_or(default_learning_rate(options, job, config));
  return schedule;
}

}  // namespace dnamamba::pipelines
