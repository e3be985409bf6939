// The studies on generated puzzles. As in the papers, every model has the same number of layers.
#include "experiments/options/ablations.hpp"
#include "experiments/puzzles.hpp"
#include "experiments/studies.hpp"
#include "experiments/symbol_task.hpp"

namespace dnamamba::experiments {
namespace {

constexpr int64_t kPuzzleWidth = 64, kQuickSequences = 4;
constexpr int64_t kValidationSet = 1, kTestSet = 2;

SymbolTask task_of(const ExperimentOptions& options, const Puzzle& puzzle, int64_t set, int64_t sequences) {
  return {kPuzzleSymbols, puzzle, fresh_draws(puzzle, options.common.seed, set),
          options.quick ? kQuickSequences : sequences};
}

Findings copy_trial(const ExperimentOptions& options, const std::string& mixer, pipelines::TrainingOptions training) {
  constexpr int64_t kLength = 4096, kQuickLength = 64, kBatch = 16, kSteps = 8000;
  training.shape = {.mixer = mixer, .layers = 2, .width = kPuzzleWidth};
  training.length = options.quick ? kQuickLength : kLength;
  training.length_warmup = true;
  training.recipe = {.weight_decay = 0, .first_length = kQuickLength, .validations = 40};
  set_budget(options, kSteps, kBatch * kLength, 4e-3, training);
  SymbolTask task = task_of(options, selective_copy, kValidationSet, 256);
  task.target_accuracy = 0.998;
  task.validation_length = training.length;
  const TrainedModel model = train_on(task, training);

  const Scores scores =
      score_held_out(task_of(options, selective_copy, kTestSet, 1024), training, {*training.length})[0];
  io::Json row = model.row({{"model", mixer}});
  row.update({{"length", *training.length}, {"accuracy", scores.accuracy}, {"answers", scores.answers}});
  return {io::Json::array({row}), model.curve(mixer, "valid_accuracy")};
}

Findings induction_trial(const ExperimentOptions& options, const std::string& mixer,
                         pipelines::TrainingOptions training) {
  constexpr int64_t kLength = 256, kBatch = 32, kMambaSteps = 32000, kOtherSteps = 8000;
  // Mamba learns the trained length early, and needs the rest for its steps on noise to shrink towards 0.
  const bool is_mamba = mixer == "mamba1";
  // Attention's time, and a long filter's memory, end their tests sooner.
  const int64_t longest = options.quick ? 2 * kLength : int64_t{1} << (is_mamba ? 20U : 14U);
  training.shape = {.mixer = mixer, .layers = 2, .width = kPuzzleWidth};
  training.length = kLength;
  training.length_warmup = true;
  training.recipe = {.weight_decay = 0, .holds_rate = true, .first_length = 16, .validations = 16};
  // Once the trained length is learnt, the gradients are too small for the usual epsilon.
  training.recipe.epsilon = 1e-16;
  set_budget(options, is_mamba ? kMambaSteps : kOtherSteps, kBatch * kLength, is_mamba ? 1e-2 : 1e-3, training);
  SymbolTask task = task_of(options, induction, kValidationSet, 128);
  task.target_accuracy = 1;
  task.validation_length = longest;
  const TrainedModel model = train_on(task, training);

  std::vector<int64_t> lengths;
  for (int64_t length = kLength / 4; length <= longest; length *= 2) lengths.push_back(length);
  const std::vector<Scores> scores = score_held_out(task_of(options, induction, kTestSet, 256), training, lengths);
  Findings findings;
  for (size_t i = 0; i < lengths.size(); ++i) {
    io::Json& row = findings.rows.emplace_back(model.row({{"model", mixer}}));
    row.update({{"length", lengths[i]}, {"accuracy", scores[i].accuracy}, {"answers", scores[i].answers}});
    findings.points.push_back({mixer, lengths[i], scores[i].accuracy});
  }
  return findings;
}

struct Language {
  std::string name;
  Puzzle puzzle;
  int64_t layers, steps;
  double chance, weight_decay;
};

Findings tracking_trial(const ExperimentOptions& options, const Language& language, const Contender& rival,
                        pipelines::TrainingOptions training) {
  constexpr int64_t kFirstLength = 5, kLength = 160, kTestedLength = 256, kBatch = 64;
  training.shape = rival.shape;
  training.shape.layers = language.layers;
  training.shape.width = kPuzzleWidth;
  training.length = kLength;
  training.length_warmup = true;
  training.recipe = {.weight_decay = language.weight_decay, .first_length = kFirstLength, .validations = 200};
  // An angle's rounding in bf16 adds up to a wrong answer within the tested length.
  if (!training.common.precision) training.common.precision = pipelines::Precision::fp32;
  set_budget(options, language.steps, kBatch * kLength, 3e-3, training);
  SymbolTask task = task_of(options, language.puzzle, kValidationSet, 256);
  task.target_accuracy = 1;
  task.validation_length = kTestedLength;
  const TrainedModel model = train_on(task, training);

  const std::vector<int64_t> lengths{kLength / 4, kLength, kTestedLength, 2 * kTestedLength};
  const Puzzle whole = [&](io::Random& random, int64_t length) {
    return last_answer_only(language.puzzle(random, length));
  };
  const std::vector<Scores> scores = score_held_out(task_of(options, whole, kTestSet, 2048), training, lengths);
  Findings findings;
  for (size_t i = 0; i < lengths.size(); ++i) {
    const double scaled = 100 * (scores[i].accuracy - language.chance) / (1 - language.chance);
    io::Json& row = findings.rows.emplace_back(model.row({{"task", language.name}, {"model", rival.name}}));
    row.update({{"length", lengths[i]}, {"scaled_accuracy", scaled}, {"answers", scores[i].answers}});
    findings.points.push_back({language.name + ", " + rival.name, lengths[i], scaled});
  }
  return findings;
}

}  // namespace

Study selective_copy_study(const ExperimentOptions& options) {
  Study study{{"Selective copying", {"tokens trained on"}, {"accuracy at the full length"}}};
  for (const std::string mixer : {"mamba1", "s4d", "h3", "hyena"})
    study.trials.push_back({mixer, std::bind_front(copy_trial, std::cref(options), mixer)});
  return study;
}

Study induction_study(const ExperimentOptions& options) {
  Study study{{"Induction heads, trained at 256", {"length", io::Plot::Scale::log2}, {"accuracy"}}};
  for (const std::string mixer : {"mamba1", "transformer", "h3", "hyena"})
    study.trials.push_back({mixer, std::bind_front(induction_trial, std::cref(options), mixer)});
  return study;
}

Study state_tracking_study(const ExperimentOptions& options) {
  Study study{
      {"State tracking, trained at up to 160", {"length", io::Plot::Scale::log2}, {"accuracy above chance, %"}}};
  const std::vector<Contender> rivals{
      {"mamba3", with_unit_steps({.mixer = "mamba3"})},
      {"mamba3-no-rotation", with_unit_steps(without_part({.mixer = "mamba3"}, "rotation"))},
      {"mamba2", {.mixer = "mamba2"}},
      {"gated-deltanet", {.mixer = "gated-deltanet", .negative_eigenvalues = true}}};
  for (const Language& language : {Language{"parity", parity, 1, 8000, 0.5, 0.1},
                                   {"arithmetic", arithmetic, 3, 8000, 0.2, 0},
                                   {"brackets", bracketed_arithmetic, 3, 4000, 0.2, 0}}) {
    for (const Contender& rival : rivals)
      study.trials.push_back(
          {language.name + '-' + rival.name, std::bind_front(tracking_trial, std::cref(options), language, rival)});
  }
  return study;
}

}  // namespace dnamamba::experiments
