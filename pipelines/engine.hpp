// The one inference engine: queries in, results out in the same order, in bounded memory.
#pragma once

#include <functional>
#include <span>

#include "models/model.hpp"
#include "pipelines/query.hpp"
#include "pipelines/runtime.hpp"

namespace dnamamba::pipelines {

// What a Result sums.
enum class Output : uint8_t {
  log_likelihood,  // of each base, over A, C, G and T; ln ¼ where nothing comes before it
  hidden,
  class_logits,
};

struct EngineSettings {
  Output output = Output::hidden;
  models::Pool pool = models::Pool::mean;
  bool both_strands = true;
  std::optional<int64_t> context;
  std::optional<int64_t> batch_tokens;  // by default, what suits the device
};

// Called for one batch at a time, in order.
using ResultSink = std::function<void(std::span<const std::shared_ptr<Result>>)>;

void run_engine(const models::Model& model, const Runtime& runtime, const EngineSettings& settings, QuerySource source,
                const ResultSink& sink);

}  // namespace dnamamba::pipelines
