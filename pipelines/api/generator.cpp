#include "pipelines/api/generator.hpp"

#include <algorithm>
#include <span>

#include "io/base/log.hpp"
#include "io/base/random.hpp"
#include "io/base/units.hpp"
#include "models/arrays/gpu.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kMostRoundSteps = 32;
constexpr int64_t kPromptSliceRows = 4096;
// Bounds the prompts and results that a batch holds on the host.
constexpr int64_t kMostBatchBases = int64_t{1} << 28U;

struct Generator {
  const models::PreparedModel& model;
  const Runtime& runtime;
  const GeneratorSettings& settings;
  io::Progress progress{};
  double drawn = 0;

  [[nodiscard]] int64_t round_steps() const { return std::min(settings.length, kMostRoundSteps); }

  [[nodiscard]] int64_t context_for(std::span<const Request> requests) const {
    int64_t longest = 0;
    for (const Request& request : requests) longest = std::max(longest, std::ssize(request.prompt->tokens));
    return std::min(longest + settings.length, settings.context.value_or(longest + settings.length));
  }

  [[nodiscard]] int64_t fitting_sequences(int64_t context) const {
    const auto bytes_at = [&](int64_t positions) {
      return models::Sampler(model, 1, positions, round_steps(), {}).bytes_per_sequence();
    };
    // Attention's cache grows with the context, and may be too large to try.
    const int64_t bytes = bytes_at(1) + (context - 1) * (bytes_at(2) - bytes_at(1));
    // The other half is for reading prompts.
    const int64_t fitting = runtime.memory_budget() / (2 * bytes);
    if (fitting == 0) runtime.fail_for_memory("generating one sequence", 2 * bytes, "lower --context");
    return fitting;
  }

  [[nodiscard]] models::State read(std::span<const io::Token> tokens) const {
    const int64_t fitting = runtime.memory_budget() / 2 / model.bytes_per_row();
    models::State state;
    for (int64_t done = 0; done < std::ssize(tokens);) {
      const int64_t length = std::min(std::ssize(tokens) - done, std::clamp<int64_t>(fitting, 1, kPromptSliceRows));
      const models::Tokeniser& tokeniser = model.model.backbone().tokeniser();
      const models::Array ids = model.arena.staging(tokeniser.id_type(), length, 1);
      tokeniser.write_ids(tokens.first(done).last(std::min(done, tokeniser.halo())), tokens.subspan(done, length), ids);
      const kernels::Sequence sequence{length, done > 0 ? 0 : kernels::kNoState, 0};
      std::ignore = model.features(model.arena.upload(ids), model.layout({&sequence, 1}), state);
      done += length;
      runtime.report_progress(length);
    }
    return state;
  }

  // Each prompt is read once, however many sequences start from it. Its last base is the first step's input.
  void start(std::span<const Request> requests, models::Sampler& sampler, std::vector<io::Random>& randoms,
             std::vector<std::string>& results) const {
    for (int64_t first = 0, count = 0; first < std::ssize(requests); first += count) {
      const std::span tokens = requests[first].prompt->tokens;
      count = 1;
      if (tokens.empty()) {
        const int64_t base = randoms[first].below(io::kBaseCount);
        results[first] = io::kBaseLetters[base];
        sampler.start(first, 1, {}, io::kTokenA + base);
        continue;
      }
      while (first + count < std::ssize(requests) && requests[first + count].prompt == requests[first].prompt) ++count;
      sampler.start(first, count, read(tokens.first(tokens.size() - 1)), tokens.back());
    }
  }

  void run_batch(std::span<const Request> requests, const SequenceSink& sink) {
    const int64_t sequences = std::ssize(requests), steps = round_steps();
    models::Sampler sampler(model, sequences, context_for(requests), steps, settings.sampling);
    std::vector<io::Random> randoms;
    for (const Request& request : requests) randoms.push_back({settings.seed, request.prompt->index, request.sample});
    std::vector<std::string> results(sequences);
    start(requests, sampler, randoms, results);

    std::vector<float> draws(steps * sequences);
    for (int64_t done = 0; done < settings.length; done += steps) {
      for (int64_t i = 0; i < steps * sequences; ++i) draws[i] = static_cast<float>(randoms[i % sequences].uniform());
      const std::vector<uint8_t> choices = sampler.draw_round(draws);
      for (int64_t i = 0; i < steps * sequences; ++i) results[i % sequences] += io::kBaseLetters[choices[i]];
      drawn += static_cast<double>(steps * sequences);
      runtime.report_progress(std::min(steps, settings.length - done) * sequences);
      progress.show(io::format_bases(drawn) + " generated");
    }
    for (int64_t i = 0; i < sequences; ++i) sink(requests[i], std::string_view(results[i]).substr(0, settings.length));
  }
};

}  // namespace

Prompt Prompt::of(const io::Record& record, int64_t index, std::optional<int64_t> context) {
  const int64_t size = record.bases.size(), kept = std::min(size, context.value_or(size));
  Prompt prompt{record.id, index, std::vector<io::Token>(kept)};
  record.bases.write_tokens({size - kept, size}, io::Strand::forward, prompt.tokens.data());
  return prompt;
}

// For most mixers a GPU's multiprocessor takes one sequence at a time, so a whole number for each wastes none.
int64_t suitable_sequences(const Runtime& runtime) {
  constexpr int64_t kEach = 8;
  if (runtime.device().is_cpu()) return kEach * runtime.threads();
  return kEach * models::find_gpus().gpus.at(runtime.device().gpu).multiprocessors;
}

void run_generator(const models::PreparedModel& model, const Runtime& runtime, const GeneratorSettings& settings,
                   const RequestSource& source, const SequenceSink& sink) {
  Generator generator{model, runtime, settings};
  const int64_t most = settings.batch_sequences.value_or(suitable_sequences(runtime));
  for (std::optional<Request> next = source(); next;) {
    std::vector<Request> waiting;
    for (int64_t bases = 0; next && std::ssize(waiting) < most && bases < kMostBatchBases; next = source()) {
      const bool new_prompt = waiting.empty() || waiting.back().prompt != next->prompt;
      bases += settings.length + (new_prompt ? std::ssize(next->prompt->tokens) : 0);
      waiting.push_back(*next);
    }
    const auto fitting = static_cast<size_t>(generator.fitting_sequences(generator.context_for(waiting)));
    for (size_t first = 0; first < waiting.size(); first += fitting) {
      runtime.with_threads([&] {
        generator.run_batch(std::span(waiting).subspan(first, std::min(fitting, waiting.size() - first)), sink);
      });
    }
  }
}

}  // namespace dnamamba::pipelines
