// The studies that pretrain on DNA, and compare bits per held-out base.
#include <fmt/format.h>

#include <algorithm>

#include "experiments/options/ablations.hpp"
#include "experiments/studies.hpp"
#include "io/sequence/windows.hpp"
#include "models/format/config.hpp"
#include "pipelines/training/jobs/jobs.hpp"

namespace dnamamba::experiments {
namespace {

constexpr const char* kBitsLabel = "held-out bits per base";

// One pretraining run. Those of a study see the same number of bases.
struct Pretraining {
  std::string name;
  Contender model;
  io::Json columns = io::Json::object();  // beside the model's name
  std::string x;                          // the column to plot against, or empty for the whole curve
  int64_t length = 1024, steps = 1536, batch_tokens = int64_t{1} << 16U;

  [[nodiscard]] Findings run(const ExperimentOptions& options, pipelines::TrainingOptions training) const {
    constexpr int64_t kQuickLength = 64;
    training.shape = model.shape;
    training.length = options.quick ? kQuickLength : length;
    training.length_warmup = true;
    // A CUDA graph saves the launches, which count only in short steps.
    training.recipe.replays_steps = batch_tokens < io::kLongestWindow;
    // Mamba's rate is the paper's, and the others' is not tuned.
    set_budget(options, steps, batch_tokens, model.shape.mixer->starts_with("mamba") ? 8e-3 : 2e-3, training);
    require_finished(pipelines::pretrain({.training = training, .genomes = options.inputs, .copy_hints = false}));

    const TrainedModel trained(training.output);
    io::Json row{{"model", model.name}};
    row.update(columns);
    row = trained.row(row);
    const double bits = trained.held_out.at("valid_bits_per_base");
    row.update({{"bits_per_base", bits}, {"held_out_bases", trained.held_out.at("valid_bases")}});
    return {io::Json::array({row}), x.empty() ? trained.curve(model.name, "valid_bits_per_base")
                                              : io::Json::array({{model.name, row.at(x), bits}})};
  }
};

Study study_of(io::Plot plot, const std::vector<Pretraining>& runs, const ExperimentOptions& options) {
  Study study{std::move(plot)};
  for (const Pretraining& run : runs)
    study.trials.push_back({run.name, std::bind_front(&Pretraining::run, run, std::cref(options))});
  return study;
}

Contender smallest(const std::string& name, pipelines::ShapeOptions shape) {
  shape.layers = models::kPresets[0].layers;
  shape.width = models::kPresets[0].width;
  return {name, shape};
}

}  // namespace

Study model_size_study(const ExperimentOptions& options) {
  std::vector<Pretraining> runs;
  for (const char* mixer : {"mamba1", "transformer", "hyena"}) {
    for (const models::Preset& preset : std::span(models::kPresets).first(options.quick ? 1 : 5)) {
      runs.push_back({fmt::format("{}-{}", mixer, preset.name),
                      contender(mixer, preset.layers, preset.width),
                      {{"preset", preset.name}},
                      "parameters"});
    }
  }
  return study_of({"DNA: model size", {"parameters", io::Plot::Scale::log10}, {kBitsLabel}}, runs, options);
}

Study context_study(const ExperimentOptions& options) {
  constexpr int64_t kSteps = 1024;
  const models::Preset& preset = *std::ranges::find(models::kPresets, "1.4m", &models::Preset::name);
  std::vector<Pretraining> runs;
  for (int64_t length = 1024; length <= (options.quick ? 1024 : io::kLongestWindow); length *= 4) {
    runs.push_back({std::to_string(length),
                    contender("mamba2", preset.layers, preset.width),
                    {{"length", length}},
                    "length",
                    length,
                    kSteps,
                    io::kLongestWindow});
  }
  return study_of({"DNA: context", {"length", io::Plot::Scale::log2}, {kBitsLabel}}, runs, options);
}

Study selection_study(const ExperimentOptions& options) {
  std::vector<Pretraining> runs;
  for (const std::string parts : {"none", "b", "c", "delta", "delta,b,c"})
    runs.push_back({parts, smallest(parts, with_selective({.mixer = "mamba1"}, parts))});
  return study_of({"DNA: which parts are selective", {"bases trained on"}, {kBitsLabel}}, runs, options);
}

Study state_size_study(const ExperimentOptions& options) {
  std::vector<Pretraining> runs;
  for (const std::string parts : {"delta", "delta,b,c"}) {
    for (const int64_t states : {1, 4, 16}) {
      runs.push_back({fmt::format("{}-{}", parts, states),
                      smallest(parts, with_selective({.mixer = "mamba1", .states = states}, parts)),
                      {{"states", states}},
                      "states"});
    }
  }
  return study_of({"DNA: state size, by what is selective", {"states", io::Plot::Scale::log2}, {kBitsLabel}}, runs,
                  options);
}

Study convolution_study(const ExperimentOptions& options) {
  std::vector<Pretraining> runs;
  for (const Contender& model :
       {smallest("no-bias-no-trapezoid", without_part(without_part({.mixer = "mamba3"}, "bias"), "trapezoid")),
        smallest("no-bias", without_part({.mixer = "mamba3"}, "bias")), smallest("mamba3", {.mixer = "mamba3"}),
        smallest("with-convolution", with_convolution({.mixer = "mamba3"}))}) {
    runs.push_back({model.name, model});
  }
  return study_of({"DNA: Mamba-3 and the short convolution", {"bases trained on"}, {kBitsLabel}}, runs, options);
}

}  // namespace dnamamba::experiments
