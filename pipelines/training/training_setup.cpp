#include "pipelines/training/training_setup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/sequence/windows.hpp"
#include "io/sources/genome_loader.hpp"
#include "models/autograd/libtorch.hpp"
#include "pipelines/core/model_source.hpp"
#include "pipelines/core/shape.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/training/held_out_copies.hpp"
#include "pipelines/training/provenance.hpp"
#include "pipelines/training/resumed_run.hpp"
#include "pipelines/training/training_memory.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr int64_t kMostBatchTokens = int64_t{1} << 28U;

models::Model starting_model(const TrainingOptions& options, const models::WeightSource& fresh) {
  if (options.model.empty()) return {config_for(options.shape, options.length.value_or(kDefaultWindow)), fresh};
  models::Model model = open_model(options.model);
  if (options.shape.masked.value_or(model.config.bidirectional) != model.config.bidirectional) {
    throw UsageError(fmt::format("--objective: {} is a {} model, and stays one", options.model,
                                 model.config.bidirectional ? "masked" : "causal"));
  }
  return model;
}

int64_t longest_window(const io::Split& split, int64_t length) {
  const int64_t longest = longest_stretch(split);
  if (longest < length)
    io::warn(fmt::format("the longest stretch to train on has {} bases, fewer than --length", longest));
  return std::min(longest, length);
}

}  // namespace

std::vector<std::string> check_training_options(const TrainingOptions& options, const TrainingJob& job) {
  if (!options.model.empty() && options.shape.any()) {
    throw UsageError("--preset, --mixer and the like shape fresh weights, but this run starts from " + options.model +
                     "; leave them out, or train from scratch");
  }
  if (options.freeze && options.model.empty()) throw UsageError("--freeze needs a model to start from");
  if (options.tokens && options.epochs) throw UsageError("give --tokens or --epochs, not both");
  if (options.length && (*options.length < 2 || *options.length > io::kLongestWindow)) {
    throw UsageError(fmt::format("--length must be from 2 to {}", io::kLongestWindow));
  }
  if (options.batch_tokens > kMostBatchTokens) throw UsageError("--batch-tokens must be at most 256Mi");
  std::vector<std::string> inputs = job.files;
  inputs.insert(inputs.end(), {options.split.holdout, options.split.regions, options.reference});
  inputs.insert(inputs.end(), job.label_files.begin(), job.label_files.end());
  io::check_inputs(inputs);
  return inputs;
}

void split_data(const TrainingOptions& options, const TrainingJob& job, TrainingData& data) {
  data.split = io::split_genome(data.genome, options.split, job.valid_files);
  // An index holds what is held out too.
  if (!job.fit_index) leave_out_held_out_copies(options, job, data);
  // The rules have not changed for one whole file.
  if (options.split.regions.empty() && job.files.size() <= 1) return;
  if (const auto resumed = resumed_card(options))
    keep_split_of_resumed_run(options.output, *resumed, data.genome, data.split);
}

void log_data(const TrainingData& data, double seconds) {
  const io::Genome& genome = data.genome;
  const io::Split& split = data.split;
  const auto size = [&](const io::Intervals& part) {
    return io::format_bases(static_cast<double>(genome.known_bases(part)));
  };
  io::note(fmt::format("loaded {} in {} in {}: {} to train on, {} to validate on{}",
                       io::format_bases(static_cast<double>(genome.total_bases())),
                       io::count_of(std::ssize(genome.contigs), "contig"), io::format_duration(seconds),
                       size(split.train), size(split.valid),
                       split.test.empty() ? "" : ", " + size(split.test) + " kept for testing"));
}

int64_t longest_stretch(const io::Split& split) {
  int64_t longest = 0;
  for (const io::Interval& interval : split.train) longest = std::max(longest, interval.range.length());
  return longest;
}

void TrainingSetup::fit_into_memory(const Runtime& runtime) {
  length = options.length.value_or(kDefaultWindow);
  fitting_rows = trainable_rows(model, runtime, length);
  if (fitting_rows > 0) return;
  runtime.fail_for_memory(fmt::format("training on one window of {} bases", length),
                          least_training_bytes(model, runtime, length), "lower --length or the model's size");
}

TrainingSetup::TrainingSetup(const TrainingOptions& given, const TrainingJob& job, const Runtime& runtime)
    : options(given),
      fresh(models::fresh_weights(given.common.seed)),
      model(starting_model(given, fresh)),
      given_(job.data) {
  const io::Json parent = options.model.empty() ? io::Json() : describe_parent(options.model, model.card);
  if (const auto inherited = inherited_length(model.card); inherited && !options.length)
    options.length = std::min(io::kLongestWindow, *inherited);
  if (!job.keeps_copy_hints) model.drop_copy_tables();
  if (model.backbone().patch() > 1 && !job.fit_index)
    throw UsageError(options.model + " reads patches and index hits, so it can only be given genomes in a taxonomy");
  model.card = {.strands = model.config.equivariant ? models::Strands::forward : models::Strands::both};
  job.fit_head(model, fresh);
  // Before the data too, so that a run which cannot fit fails at once.
  fit_into_memory(runtime);

  const io::Stopwatch loading;
  if (given_ == nullptr) {
    loaded_.genome = io::load_genome(job.files, options.reference);
    split_data(options, job, loaded_);
  }
  const auto& [genome, split] = data();
  model.card.provenance = describe_training(given, job, genome, split, model.config, parent);
  // The other half is for calibration.
  if (std::ssize(io::json_text(model.card.to_json())) > models::kLongestCard / 2)
    throw Error("the model's card cannot list so many files; join those of a genome");
  if (!parent.is_null() && trained_on_tests(parent.at("provenance"), model.card.provenance))
    io::warn(kSeenTestsWarning);
  if (given_ == nullptr) log_data(loaded_, loading.seconds());
  if (job.fit_to_data) {
    job.fit_to_data(*this, runtime);
    fit_into_memory(runtime);
  }
  const int64_t asked_length = length;
  if (model.config.reads_dna) length = longest_window(split, asked_length);
  model.card.context = job.keeps_weights ? asked_length : length;
  if (job.fit_index) job.fit_index(model, data(), fresh);
}

}  // namespace dnamamba::pipelines
