// Continues prompts in batches, and hands the results over in order.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/sequence/fragment.hpp"
#include "models/sampler.hpp"
#include "pipelines/core/runtime.hpp"

namespace dnamamba::pipelines {

struct Prompt {
  std::string id;
  int64_t index = 0;
  std::vector<io::Token> tokens;  // at most a context of them; without any, the first base is drawn evenly

  static Prompt of(const io::Record& record, int64_t index, std::optional<int64_t> context);
};

// Its bases depend only on the seed, the prompt, its index and the sample's.
struct Request {
  std::shared_ptr<const Prompt> prompt;
  int64_t sample = 0;
};

struct GeneratorSettings {
  int64_t length = 0;
  std::optional<int64_t> context;
  models::Sampling sampling;
  int64_t seed = 0;
  std::optional<int64_t> batch_sequences;  // by default, what suits the device
};

// How many sequences at once keep the device busy.
int64_t suitable_sequences(const Runtime& runtime);

// Empty at the end.
using RequestSource = std::function<std::optional<Request>()>;
using SequenceSink = std::function<void(const Request&, std::string_view bases)>;

void run_generator(const models::PreparedModel& model, const Runtime& runtime, const GeneratorSettings& settings,
                   const RequestSource& source, const SequenceSink& sink);

}  // namespace dnamamba::pipelines
