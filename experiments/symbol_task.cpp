#include "experiments/symbol_task.hpp"

#include <fmt/format.h>

#include <numbers>

#include "experiments/options/ablations.hpp"
#include "models/model_folder.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/training/training_job.hpp"
#include "pipelines/training/training_runtime.hpp"

namespace dnamamba::experiments {
namespace {

// Batches are laid out by bases, so each symbol has a placeholder base, which the model never sees.
struct SymbolSupervision final : pipelines::Supervision {
  Symbols symbols;
  io::Bases stand_ins = io::packed(std::string(symbols.shown.size(), 'A'));

  explicit SymbolSupervision(Symbols all) : symbols(std::move(all)) {}

  void write(const pipelines::SequenceView& view, io::Token* tokens, io::Token* targets, uint8_t* mask) const override {
    const auto wanted = std::span(symbols.wanted).subspan(view.range.start, view.length());
    std::copy_n(symbols.shown.begin() + view.range.start, view.length(), tokens);
    std::ranges::transform(wanted, targets, [](int16_t symbol) { return std::max<int16_t>(symbol, 0); });
    std::ranges::transform(wanted, mask, [](int16_t symbol) { return symbol != Symbols::kAnything; });
  }

  [[nodiscard]] int64_t target_count(const pipelines::SequenceView& view) const override {
    return symbols.wanted_in(view.range);
  }
};

pipelines::Sample sample_of(Symbols symbols) {
  const auto own = std::make_shared<const SymbolSupervision>(std::move(symbols));
  return {.view = {&own->stand_ins, {0, own->stand_ins.size()}}, .supervision = own};
}

Scores score_at_length(const SymbolTask& task, const models::Model& model, const pipelines::Runtime& runtime,
                       int64_t length) {
  const auto sequences = [&, next = int64_t{0}]() mutable -> std::optional<pipelines::Query> {
    if (next == task.held_out_count) return std::nullopt;
    const pipelines::Sample sample = sample_of(task.held_out(next++, length));
    return pipelines::Query{.mates = {sample.view}, .supervision = sample.supervision};
  };
  double log_likelihood = 0, right = 0;
  int64_t answers = 0;
  run_engine(runtime.prepare(model), runtime, {.output = pipelines::Output::answers, .both_strands = false}, sequences,
             [&](auto results) {
               for (const auto& result : results) {
                 log_likelihood += result->strands[0].values[0];
                 right += result->strands[0].values[1];
                 answers += result->strands[0].positions;
               }
             });
  const auto count = static_cast<double>(answers);
  return {right / count, -log_likelihood / count / std::numbers::ln2, answers};
}

class SymbolObjective : public pipelines::Objective {
 public:
  explicit SymbolObjective(const SymbolTask& task) : task_(task) {}

  [[nodiscard]] pipelines::Readout readout() const override { return pipelines::Readout::supervised; }

  [[nodiscard]] pipelines::Sample draw(io::Random& random, int64_t length) const override {
    return sample_of(task_.draw(random, length));
  }

  [[nodiscard]] at::Tensor loss_sum(const pipelines::Activations& activations,
                                    const at::Tensor& /*labels*/) const override {
    return activations.log_likelihood_sum().neg();
  }

  [[nodiscard]] int64_t loss_terms(const pipelines::Sample& sample) const override {
    return sample.slice().marked(readout());
  }

  [[nodiscard]] pipelines::Validation validate(const models::Model& model, const pipelines::Runtime& runtime,
                                               int64_t length, int64_t /*most_bases*/) const override {
    length = task_.validation_length.value_or(length);
    const Scores scores = score_at_length(task_, model, runtime, length);
    return {.metrics = {{"valid_accuracy", scores.accuracy}, {"valid_bits", scores.bits}},
            .summary = fmt::format("accuracy {:.4f} and {:.4f} bits on {} answers at length {}", scores.accuracy,
                                   scores.bits, scores.answers, length),
            .reaches_target = task_.target_accuracy && scores.accuracy >= *task_.target_accuracy};
  }

 private:
  const SymbolTask& task_;
};

}  // namespace

std::function<Symbols(int64_t, int64_t)> fresh_draws(Puzzle puzzle, int64_t seed, int64_t set) {
  return [puzzle = std::move(puzzle), seed, set](int64_t index, int64_t length) {
    // Training's keys start with its seed, which is never negative.
    io::Random random{-set, seed, length, index};
    return puzzle(random, length);
  };
}

TrainedModel train_on(const SymbolTask& task, pipelines::TrainingOptions training) {
  const pipelines::TrainingData no_genome;
  training.shape = with_alphabet(training.shape, task.alphabet);
  training.recipe.replays_steps = true;
  require_finished(run_training_job(
      training, {.command = "experiment",
                 .data = &no_genome,
                 .fit_head = [](auto&, const auto&) {},
                 .make_objective = [&](const auto&, const auto&) { return std::make_unique<SymbolObjective>(task); }}));
  return TrainedModel(training.output);
}

std::vector<Scores> score_held_out(const SymbolTask& task, const pipelines::TrainingOptions& trained,
                                   const std::vector<int64_t>& lengths) {
  const pipelines::TrainingRuntime runtime(trained.common);
  const models::Model model = models::load_model(trained.output);
  std::vector<Scores> scores;
  scores.reserve(lengths.size());
  for (const int64_t length : lengths) scores.push_back(score_at_length(task, model, runtime, length));
  return scores;
}

}  // namespace dnamamba::experiments
