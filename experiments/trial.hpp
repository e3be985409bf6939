// A study is a list of trials, each of which has a folder of its own and can be run alone.
#pragma once

#include <filesystem>
#include <functional>

#include "experiments/experiment.hpp"
#include "io/base/json.hpp"
#include "io/base/plot.hpp"

namespace dnamamba::experiments {

// What a trial adds to its study's table and plot.
struct Findings {
  io::Json rows = io::Json::array();    // objects with the study's columns
  io::Json points = io::Json::array();  // [series, x, y]
};

struct Trial {
  std::string name;
  // Its options hold the trial's folder and what the command line asks of every trial.
  std::function<Findings(pipelines::TrainingOptions)> run;
};

struct Study {
  io::Plot plot;  // without its series
  std::vector<Trial> trials;
};

// Thrown out of a trial whose training has stopped early at a checkpoint.
struct Interruption : std::exception {
  explicit Interruption(pipelines::Outcome how) : outcome(how) {}

  pipelines::Outcome outcome;
};

// Throws an Interruption unless it has finished.
void require_finished(pipelines::Outcome outcome);

// A model's name in tables, and its shape.
struct Contender {
  std::string name;
  pipelines::ShapeOptions shape;
};

// Mamba's blocks have no MLP, so the mixers that have one get half as many layers, which is about as many parameters.
Contender contender(const std::string& mixer, int64_t mamba_layers, int64_t width);

// Gives a run its steps: that share of the recipe's which --budget asks for, or two small ones with --quick.
void set_budget(const ExperimentOptions& options, int64_t steps, int64_t batch_tokens, double learning_rate,
                pipelines::TrainingOptions& training);

// What a finished run's folder says.
struct TrainedModel {
  explicit TrainedModel(const std::filesystem::path& run_folder);

  // Its `parameters`, `steps` and `tokens`, after those columns.
  [[nodiscard]] io::Json row(io::Json columns) const;
  // A point for each validation, against the tokens before it.
  [[nodiscard]] io::Json curve(const std::string& series, const std::string& metric) const;

  std::filesystem::path folder;
  int64_t parameters = 0;
  io::Json trained, held_out;
};

}  // namespace dnamamba::experiments
