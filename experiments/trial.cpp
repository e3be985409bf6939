#include "experiments/trial.hpp"

#include <algorithm>
#include <cmath>

#include "models/blocks/mixers.hpp"
#include "models/model_folder.hpp"
#include "pipelines/training/run_folder.hpp"

namespace dnamamba::experiments {

void require_finished(pipelines::Outcome outcome) {
  if (outcome.kind != pipelines::Outcome::Kind::finished) throw Interruption(outcome);
}

Contender contender(const std::string& mixer, int64_t mamba_layers, int64_t width) {
  const auto found = std::ranges::find(models::mixers(), mixer, &models::Mixer::option_name);
  const int64_t layers = found->takes_mlp ? kernels::ceil_div(mamba_layers, 2) : mamba_layers;
  return {mixer, {.mixer = mixer, .layers = layers, .width = width}};
}

void set_budget(const ExperimentOptions& options, int64_t steps, int64_t batch_tokens, double learning_rate,
                pipelines::TrainingOptions& training) {
  constexpr int64_t kQuickSteps = 2, kQuickWindows = 2, kQuickLayers = 2, kQuickWidth = 16;
  training.batch_tokens = options.quick ? kQuickWindows * *training.length : batch_tokens;
  steps = options.quick ? kQuickSteps : std::llround(std::ceil(options.budget * static_cast<double>(steps)));
  training.tokens = steps * *training.batch_tokens;
  training.learning_rate = options.learning_rate.value_or(learning_rate);
  if (options.quick && training.model.empty()) {
    training.shape.layers = std::min(kQuickLayers, training.shape.layers.value_or(kQuickLayers));
    training.shape.width = kQuickWidth;
  }
}

TrainedModel::TrainedModel(const std::filesystem::path& run_folder) : folder(run_folder) {
  const models::Model model = models::load_model(run_folder);
  parameters = model.parameter_count();
  trained = model.card.provenance.at("trained");
  held_out = model.card.provenance.at("held_out");
}

io::Json TrainedModel::row(io::Json columns) const {
  columns.update({{"parameters", parameters}, {"steps", trained.at("steps")}, {"tokens", trained.at("bases")}});
  return columns;
}

io::Json TrainedModel::curve(const std::string& series, const std::string& metric) const {
  io::Json points = io::Json::array();
  pipelines::read_metrics(folder, [&](const io::Json& line) {
    if (line.contains(metric)) points.push_back({series, line.at("tokens"), line.at(metric)});
  });
  return points;
}

}  // namespace dnamamba::experiments
