#include <fmt/format.h>

#include <algorithm>

#include "io/error.hpp"
#include "pipelines/class_objective.hpp"
#include "pipelines/inference.hpp"
#include "pipelines/training.hpp"
#include "pipelines/training_job.hpp"

namespace dnamamba::pipelines {
namespace {

// Without --length, the model is likely to meet reads of any length.
constexpr int64_t kDefaultMinLength = 50;

void check_class_name(const std::string& name) {
  // The card is JSON, which would silently change bytes that are not UTF-8.
  const bool is_utf8 = io::Json::parse(io::json_line(name)) == name;
  if (!is_utf8 || std::any_of(name.begin(), name.end(), [](unsigned char letter) { return letter < ' '; })) {
    throw UsageError(fmt::format("--class: the name '{}' must be UTF-8 without tabs or line breaks", name));
  }
  if (name == kUnclassified || name == "NA") {
    throw UsageError(fmt::format("--class: '{}' has its own meaning in classify's output; choose another name", name));
  }
}

ClassTask task_for(const FinetuneOptions& options) {
  ClassTask task{.min_length = options.min_length.value_or(options.training.length.value_or(kDefaultMinLength)),
                 .max_n = options.max_n,
                 .pool = options.pool == PoolChoice::mean ? models::Pool::mean : models::Pool::last};
  std::map<std::string, size_t> labels;
  for (const auto& [name, path] : options.classes) {
    check_class_name(name);
    if (labels.emplace(name, labels.size()).second) task.classes.push_back(name);
    task.file_classes.push_back(labels[name]);
  }
  if (labels.size() < 2 || labels.size() > models::kMostClasses) {
    throw UsageError(fmt::format("give from 2 to {} classes, each as --class NAME=FILE", models::kMostClasses));
  }
  for (const auto& [name, path] : options.valid) {
    if (!labels.contains(name)) throw UsageError(fmt::format("--valid: '{}' is not one of the classes", name));
    task.file_classes.push_back(labels[name]);
  }
  return task;
}

}  // namespace

Outcome finetune(const FinetuneOptions& options) {
  TrainingOptions training = options.training;
  if (options.from_scratch && !training.model.empty()) throw UsageError("give -m or --from-scratch, not both");
  if (!options.from_scratch && training.model.empty()) training.model = kDefaultBaseModel;
  const ClassTask task = task_for(options);

  TrainingJob job{.command = "finetune",
                  .valid_files = options.valid.size(),
                  .fresh_learning_rate = 4e-3,
                  .continued_learning_rate = 1e-3,
                  .fewest_default_windows = 16,
                  .settings = {{"min-length", task.min_length},
                               {"max-n", task.max_n},
                               {"pool", task.pool == models::Pool::mean ? "mean" : "last"}}};
  for (const auto* files : {&options.classes, &options.valid}) {
    for (const auto& [name, path] : *files) {
      job.files.push_back(path);
      job.file_classes.push_back(name);
    }
  }
  job.fit_head = [&](models::Model& model, const models::WeightSource& fresh) {
    model.set_head(task.classes, fresh);
    model.card.pool = task.pool;
  };
  job.make_objective = [&](const io::Genome& genome, const io::Split& split, int64_t length) {
    if (options.min_length > length)
      throw UsageError(fmt::format("--min-length must not be above the window length, {}", length));
    return make_class_objective(genome, split, task);
  };
  return run_training_job(training, job);
}

}  // namespace dnamamba::pipelines
