// Telling related species apart, by the length of the window.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "experiments/composition_baselines.hpp"
#include "experiments/studies.hpp"
#include "io/base/error.hpp"
#include "io/sources/genome_loader.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/core/taxon_call.hpp"
#include "pipelines/datasets/class_files.hpp"
#include "pipelines/engine/engine.hpp"
#include "pipelines/engine/genome_windows.hpp"
#include "pipelines/metrics/confusion.hpp"
#include "pipelines/training/jobs/jobs.hpp"
#include "pipelines/training/training_runtime.hpp"

namespace dnamamba::experiments {
namespace {

// The species' genomes, split as training splits them.
class Species {
 public:
  explicit Species(const ExperimentOptions& options)
      : genome_(io::load_genome(paths(options))), split_(io::split_genome(genome_, options.split)) {
    const pipelines::ClassFiles listed = pipelines::number_classes(options.classes);
    classes_ = listed.classes;
    for (const pipelines::ClassFiles::File& file : listed.files) labelled_.labels.push_back(file.label);
  }
  Species(const Species&) = delete;
  Species& operator=(const Species&) = delete;

  static std::vector<std::string> paths(const ExperimentOptions& options) {
    std::vector<std::string> all;
    all.reserve(options.classes.size());
    for (const pipelines::ClassFile& file : options.classes) all.push_back(file.path);
    return all;
  }

  [[nodiscard]] const LabelledGenome& labelled() const { return labelled_; }
  [[nodiscard]] const io::Split& split() const { return split_; }

  // All of full length, gaps and all, so that every method meets the same ones.
  [[nodiscard]] io::Intervals windows(const io::Intervals& part, int64_t length) const {
    io::Intervals all = io::tile_windows(genome_, part, length, 1, std::numeric_limits<int32_t>::max()).windows;
    std::erase_if(all, [&](const io::Interval& window) { return window.range.length() < length; });
    if (all.empty())
      throw Error(fmt::format(
          "the study needs stretches of {} bases to train on and to test on; name the latter with --test-contigs",
          length));
    return all;
  }

  void add_result(const std::string& method, const io::Intervals& windows, const std::vector<size_t>& calls,
                  Findings& findings) const {
    pipelines::Confusion confusion(classes_);
    for (size_t i = 0; i < windows.size(); ++i) confusion.add(labelled_.label(windows[i]), calls[i]);
    const int64_t length = windows[0].range.length();
    findings.rows.push_back({{"model", method},
                             {"length", length},
                             {"accuracy", confusion.accuracy()},
                             {"mean_recall", confusion.mean_recall()},
                             {"windows", windows.size()}});
    findings.points.push_back({method, length, confusion.accuracy()});
  }

 private:
  std::vector<std::string> classes_;
  io::Genome genome_;
  io::Split split_;
  LabelledGenome labelled_{genome_};
};

Findings baselines_trial(const ExperimentOptions& options, const std::vector<int64_t>& lengths,
                         const pipelines::TrainingOptions& /*training*/) {
  const Species species(options);
  // They choose nothing by validation, so they learn from that part too.
  io::Intervals known = species.split().train;
  known.insert(known.end(), species.split().valid.begin(), species.split().valid.end());
  const Guesser markov = markov_chains(species.labelled(), known);
  Findings findings;
  for (const int64_t length : lengths) {
    const io::Intervals windows = species.windows(species.split().test, length);
    const Guesser gaps = gap_counter(species.labelled(), species.windows(known, length));
    for (const auto& [name, guess] : {std::pair{"markov-8", &markov}, {"counting-n", &gaps}}) {
      std::vector<size_t> calls(windows.size());
      std::ranges::transform(windows, calls.begin(), std::cref(*guess));
      species.add_result(name, windows, calls, findings);
    }
  }
  return findings;
}

using pipelines::TrainingOptions;

constexpr int64_t kSpeciesBatchTokens = int64_t{1} << 16U, kQuickWindow = 64;

std::vector<int64_t> test_lengths(const ExperimentOptions& options) {
  return options.quick ? std::vector{kQuickWindow} : std::vector<int64_t>{1024, 16384, 131072};
}

// A stage has a folder beside the trials', so that several may use it. The bundled model may have seen the test
// regions, so one without a parent starts from fresh weights.
TrainingOptions stage(const ExperimentOptions& options, TrainingOptions training, const std::string& name,
                      const std::string& parent, int64_t length) {
  training.output = std::filesystem::path(training.output).replace_filename(name);
  training.model = parent;
  training.length = options.quick ? kQuickWindow : length;
  return training;
}

// Short windows and simulated errors keep it from learning small genomes by heart.
std::string short_classifier(const ExperimentOptions& options, const TrainingOptions& trial) {
  TrainingOptions training = stage(options, trial, "classifier", "", 256);
  set_budget(options, 2560, kSpeciesBatchTokens, 4e-3, training);
  require_finished(pipelines::finetune({.training = training,
                                        .genomes = {.classes = options.classes, .errors = io::ReadErrors::ont},
                                        .from_scratch = true}));
  return training.output;
}

std::string long_classifier(const ExperimentOptions& options, const TrainingOptions& trial) {
  TrainingOptions training = stage(options, trial, "long-classifier", short_classifier(options, trial), 16384);
  training.length_warmup = true;
  set_budget(options, 256, 4 * kSpeciesBatchTokens, 1e-3, training);
  require_finished(pipelines::finetune({.training = training, .genomes = {.classes = options.classes, .max_n = 1}}));
  return training.output;
}

// What `measure` makes of each window, read on both strands in pieces of the model's length.
template <class Measure>
auto measure_windows(const pipelines::Runtime& runtime, const models::Model& model, pipelines::Output output,
                     const Species& species, const io::Intervals& windows, const Measure& measure) {
  std::vector<std::invoke_result_t<Measure, pipelines::Result>> values;
  run_engine(runtime.prepare(model), runtime, {.output = output, .context = model.card.context},
             pipelines::window_queries(species.labelled().genome, windows), [&](auto results) {
               for (const auto& result : results) values.push_back(measure(*result));
             });
  return values;
}

Findings classifier_trial(const ExperimentOptions& options, decltype(&short_classifier) train,
                          const TrainingOptions& trial) {
  const Species species(options);
  const std::filesystem::path folder = train(options, trial);
  const pipelines::TrainingRuntime runtime(options.common);
  const models::Model model = pipelines::open_model(folder);
  const auto call = [&](const pipelines::Result& result) {
    return pipelines::likeliest_class(result.class_probabilities(), species.labelled().class_count());
  };
  Findings findings;
  for (const int64_t length : test_lengths(options)) {
    const io::Intervals windows = species.windows(species.split().test, length);
    species.add_result(folder.filename(), windows,
                       measure_windows(runtime, model, pipelines::Output::class_logits, species, windows, call),
                       findings);
  }
  return findings;
}

// One language model of all species, and from it one for each.
std::vector<std::string> language_models(const ExperimentOptions& options, const TrainingOptions& trial,
                                         const LabelledGenome& labelled) {
  const std::vector<std::string> paths = Species::paths(options);
  TrainingOptions shared = stage(options, trial, "pretrained", "", 1024);
  set_budget(options, 1024, kSpeciesBatchTokens, 8e-3, shared);
  shared.recipe.replays_steps = true;
  require_finished(pipelines::pretrain({shared, paths}));
  std::vector<std::string> folders;
  for (size_t label = 0; label < labelled.class_count(); ++label) {
    pipelines::PretrainOptions own{stage(options, trial, fmt::format("pretrained-{}", label + 1), shared.output, 1024)};
    for (size_t file = 0; file < paths.size(); ++file) {
      if (labelled.labels[file] == label) own.genomes.push_back(paths[file]);
    }
    set_budget(options, 192, kSpeciesBatchTokens / 4, 1e-3, own.training);
    own.training.recipe.replays_steps = true;
    require_finished(pipelines::pretrain(own));
    folders.push_back(own.training.output);
  }
  return folders;
}

// As with the Markov chains, a window goes to the species whose model finds it likeliest.
Findings likelihood_trial(const ExperimentOptions& options, const TrainingOptions& trial) {
  const Species species(options);
  const std::vector<std::string> folders = language_models(options, trial, species.labelled());
  const pipelines::TrainingRuntime runtime(options.common);
  std::vector<models::Model> models;
  models.reserve(folders.size());
  for (const std::string& folder : folders) models.push_back(pipelines::open_model(folder));
  Findings findings;
  for (const int64_t length : test_lengths(options)) {
    const io::Intervals windows = species.windows(species.split().test, length);
    std::vector<size_t> calls(windows.size());
    std::vector<double> best(windows.size(), -std::numeric_limits<double>::infinity());
    for (size_t label = 0; label < models.size(); ++label) {
      const auto own = measure_windows(runtime, models[label], pipelines::Output::log_likelihood, species, windows,
                                       [](const pipelines::Result& result) { return result.mean()[0]; });
      for (size_t i = 0; i < windows.size(); ++i) {
        if (own[i] > best[i]) std::tie(best[i], calls[i]) = std::pair(own[i], label);
      }
    }
    species.add_result("likelihood", windows, calls, findings);
  }
  return findings;
}

}  // namespace

Study species_study(const ExperimentOptions& options) {
  return {{"Species", {"length", io::Plot::Scale::log2}, {"accuracy"}},
          {{"baselines", std::bind_front(baselines_trial, std::cref(options), test_lengths(options))},
           {"likelihood", std::bind_front(likelihood_trial, std::cref(options))},
           {"classifier", std::bind_front(classifier_trial, std::cref(options), short_classifier)},
           {"long-classifier", std::bind_front(classifier_trial, std::cref(options), long_classifier)}}};
}

}  // namespace dnamamba::experiments
