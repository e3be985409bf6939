#include "dnamamba/dnamamba.hpp"

#include <fmt/format.h>

#include <limits>

#include "experiments/baselines/baselines.hpp"
#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "pipelines/core/failure.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/engine/engine_settings.hpp"

namespace dnamamba {
namespace {

// The caller knows neither our exceptions nor libtorch's.
template <class Action>
auto with_plain_errors(const Action& action) {
  try {
    return action();
  } catch (const std::exception& failure) {
    throw std::runtime_error(pipelines::explain(failure).message);
  }
}

pipelines::QuerySource text_queries(const std::vector<std::string>& sequences) {
  return [&sequences, next = size_t{0}]() mutable -> std::optional<pipelines::Query> {
    if (next == sequences.size()) return std::nullopt;
    const auto fragment = std::make_shared<io::Fragment>();
    io::Bases& bases = fragment->first.bases;
    const std::string& text = sequences[next++];
    if (const size_t place = bases.append(text); place != std::string::npos)
      throw Error(fmt::format("sequence {}, character {}: {}", next, place + 1, io::describe_non_base(text[place])));
    return pipelines::Query{{{&bases, {0, bases.size()}}}, fragment};
  };
}

}  // namespace

struct Model::Loaded {
  Loaded(const std::string& model_name, const pipelines::CommonOptions& options)
      : name(model_name), runtime(options), model(pipelines::open_model(model_name, runtime)) {}

  template <class Take>
  void run(const std::vector<std::string>& sequences, pipelines::Output output, const Take& take) const {
    const auto settings = pipelines::choose_engine_settings({}, model.card, runtime, output, models::Pool::mean);
    pipelines::run_engine(model, runtime, settings, text_queries(sequences), [&](auto results) {
      for (const auto& result : results) take(*result);
    });
  }

  std::string name;
  pipelines::Runtime runtime;
  models::Model model;
};

Model::Model(const std::string& name, const std::string& device, int64_t threads) {
  io::set_quiet(true);
  models::baselines::register_all();
  const pipelines::CommonOptions options{.device = device,
                                         .threads = threads > 0 ? std::optional(threads) : std::nullopt};
  loaded_ = with_plain_errors([&] { return std::make_shared<const Loaded>(name, options); });
}

int64_t Model::width() const { return loaded_->model.config.width; }

std::vector<std::vector<float>> Model::embed(const std::vector<std::string>& sequences) const {
  return with_plain_errors([&] {
    std::vector<std::vector<float>> vectors;
    loaded_->run(sequences, pipelines::Output::hidden, [&](const pipelines::Result& result) {
      const std::vector<double> mean =
          result.known_bases() > 0 ? result.mean() : std::vector(width(), std::numeric_limits<double>::quiet_NaN());
      vectors.emplace_back(mean.begin(), mean.end());
    });
    return vectors;
  });
}

std::vector<double> Model::log_likelihoods(const std::vector<std::string>& sequences) const {
  return with_plain_errors([&] {
    pipelines::require_ability(loaded_->model.card, loaded_->name, models::Ability::score_sequences);
    std::vector<double> values;
    loaded_->run(sequences, pipelines::Output::log_likelihood, [&](const pipelines::Result& result) {
      const auto scored = static_cast<double>(result.known_bases());
      values.push_back(scored > 0 ? result.mean()[0] * scored : std::numeric_limits<double>::quiet_NaN());
    });
    return values;
  });
}

}  // namespace dnamamba
