#include "pipelines/training/jobs/pretrain_recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/training/resumed_run.hpp"
#include "pipelines/training/schedule.hpp"
#include "pipelines/training/training_memory.hpp"
#include "pipelines/training/training_setup.hpp"

namespace dnamamba::pipelines {
namespace {

// Shorter windows hold few copies.
constexpr int64_t kShortestForHints = 16384;

// A larger genome bears more passes before it is learnt by heart.
double full_budget(double bases) {
  constexpr double kBasesForAnEpoch = 0x1p24, kFewestEpochs = 2, kFewest = 0x1p22, kMost = 0x1p32;
  return std::max(bases, std::clamp(bases * std::max(kFewestEpochs, bases / kBasesForAnEpoch), kFewest, kMost));
}

// By a nominal speed, because a measured one would give each run another schedule. Without --max-time, a CPU gets what
// takes a laptop an hour or two.
double affordable_budget(const TrainingSetup& setup, bool on_gpu) {
  constexpr double kGpuRate = 0x1p23, kCpuRate = 0x1p14, kParametersAtThoseRates = 1.5e6, kCpuSeconds = 0x1p13;
  const double slowing = std::max(1.0, static_cast<double>(setup.model.parameter_count()) / kParametersAtThoseRates);
  return (on_gpu ? kGpuRate : kCpuRate) / slowing * setup.options.max_time.value_or(on_gpu ? INFINITY : kCpuSeconds);
}

bool suits_long_windows(const models::Model& model) {
  // Attention's time for each base grows with the window.
  return model.backbone().streams() && model.config.attention_layers.empty() &&
         models::mixer_of(model.config).option_name != "transformer";
}

// As long as a step, unless the run is too small to learn from that.
int64_t suitable_length(const TrainingSetup& setup, const Runtime& runtime, double tokens) {
  constexpr int64_t kSmallestStep = 65536, kLongestOnCpu = 16384;
  const int64_t step = setup.options.batch_tokens.value_or(default_batch_tokens(tokens));
  if (step < kSmallestStep || !suits_long_windows(setup.model)) return kDefaultWindow;
  const int64_t longest = std::min({step, runtime.device().is_cpu() ? kLongestOnCpu : io::kLongestWindow,
                                    std::max(kDefaultWindow, longest_stretch(setup.data().split))});
  int64_t length = kDefaultWindow;
  // A step holds whole windows, and should stay about as large as was asked.
  while (2 * length <= longest && step % (2 * length) <= step / 16 &&
         trainable_rows(setup.model, runtime, 2 * length) > 0)
    length *= 2;
  return length;
}

void say_what_a_cpu_gives_up(const TrainingOptions& options, double bases, double tokens, double wanted) {
  std::string losses;
  if (tokens < wanted) {
    losses = fmt::format("trains on {} ({:.2g} passes over the data), where a GPU would train on {}",
                         io::format_bases(tokens), tokens / bases, io::format_bases(wanted));
  }
  const int64_t on_gpu = options.batch_tokens.value_or(default_batch_tokens(wanted));
  if (options.recipe.shares_lengths_evenly && options.length < on_gpu) {
    losses += fmt::format("{}stops at windows of {} bases, not {}", losses.empty() ? "" : ", and ", *options.length,
                          std::min(on_gpu, io::kLongestWindow));
  }
  if (!losses.empty())
    io::warn("to end within hours on a CPU, this run " + losses + "; --tokens and --length ask for more");
}

void fit_budget_and_length(TrainingSetup& setup, const Runtime& runtime, const std::optional<models::Card>& resumed) {
  TrainingOptions& options = setup.options;
  const bool on_gpu = runtime.device().is_cuda();
  const auto bases = static_cast<double>(setup.data().genome.known_bases(setup.data().split.train));
  const bool has_budget = options.tokens || options.epochs;
  const double wanted = options.tokens   ? static_cast<double>(*options.tokens)
                        : options.epochs ? *options.epochs * bases
                                         : full_budget(bases);
  const double expected = has_budget && !options.max_time ? wanted : std::min(wanted, affordable_budget(setup, on_gpu));
  const double tokens = options.max_time ? wanted : expected;
  io::Json chosen;
  if (!has_budget) chosen["tokens"] = options.tokens.emplace(std::llround(tokens));
  if (!options.length) {
    options.length = resumed ? resumed->context.value_or(kDefaultWindow) : suitable_length(setup, runtime, expected);
    options.recipe.shares_lengths_evenly = !options.length_warmup && options.length > kDefaultWindow;
    options.length_warmup |= options.recipe.shares_lengths_evenly;
    chosen["length"] = *options.length;
    chosen["length-warmup"] = options.length_warmup;
  }
  if (!chosen.empty()) setup.model.card.provenance[kChosenKey] = chosen;
  if (!on_gpu && !resumed) say_what_a_cpu_gives_up(options, bases, tokens, wanted);
}

}  // namespace

void fit_pretraining(TrainingSetup& setup, const Runtime& runtime, std::optional<bool> copy_hints) {
  const std::optional<models::Card> resumed = resumed_card(setup.options);
  fit_budget_and_length(setup, runtime, resumed);
  models::Model& model = setup.model;
  const bool is_fresh = setup.options.model.empty(), has_hints = model.backbone().takes_copy_hints();
  const bool suits_hints = is_fresh && suits_long_windows(model) && setup.options.length >= kShortestForHints;
  const bool wants_hints = resumed ? resumed->copy_hints : copy_hints.value_or(has_hints || suits_hints);
  if (wants_hints == has_hints) return;
  if (model.config.bidirectional || model.backbone().kmer_shape())
    throw UsageError("--copy-hints is for causal models without k-mer tables");
  wants_hints ? model.add_copy_tables(setup.fresh) : model.drop_copy_tables();
}

}  // namespace dnamamba::pipelines
