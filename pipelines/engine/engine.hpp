// The one inference engine: queries in, results out in the same order, in bounded memory.
#pragma once

#include <functional>
#include <span>

#include "pipelines/core/runtime.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// What a Result sums.
enum class Output : uint8_t {
  log_likelihood,          // of each base, over A, C, G and T; ln ¼ where nothing comes before it
  base_log_probabilities,  // of A, C, G and T at the masked positions
  hidden,
  class_logits,
  base_logits,  // of a model that labels bases; its bins must be single ones
  answers,      // at supervised positions: the target's log-likelihood, and 1 if it is the likeliest token
};

// What is looked at for adapters, tails and runs of one base.
enum class Screen : uint8_t { nothing, reads, windows };

struct EngineSettings {
  Output output = Output::hidden;
  models::Pool pool = models::Pool::mean;
  bool both_strands = true;
  std::optional<int64_t> context;
  std::optional<int64_t> batch_tokens;  // by default, what suits the device
  std::optional<int64_t> layer;         // for `hidden`: the residual stream after so many layers
  std::optional<int64_t> bin;           // also give sums over bins of this size; not for `class_logits`
  Screen screen = Screen::nothing;
};

// Called for one batch at a time, in order.
using ResultSink = std::function<void(std::span<const std::shared_ptr<Result>>)>;

// The source may be called on another thread.
void run_engine(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                QuerySource source, const ResultSink& sink);

// Gives each sequence of each fork the result that it would get alone, on its one strand and uncut.
void run_engine(const models::PreparedModel& prepared, const Runtime& runtime, const EngineSettings& settings,
                std::span<const Fork> forks, const ResultSink& sink);

}  // namespace dnamamba::pipelines
