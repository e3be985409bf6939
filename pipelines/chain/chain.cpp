#include "pipelines/chain/chain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/formats/taxdump.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/datasets/genome_list.hpp"
#include "pipelines/datasets/stored_card.hpp"
#include "pipelines/training/objective.hpp"
#include "pipelines/training/resumed_run.hpp"

namespace dnamamba::pipelines {
namespace {

namespace fs = std::filesystem;

void refuse_keys(const char* stage, const TypedOptions& typed, const std::vector<std::string>& keys, const char* why) {
  for (const std::string& key : keys) {
    if (typed.contains("--" + key)) throw UsageError(fmt::format("[{}]: leave out '{}', because {}", stage, key, why));
  }
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  const fs::path route = fs::weakly_canonical(fs::absolute(path)).lexically_relative(fs::weakly_canonical(folder));
  return *route.begin() != "..";
}

bool names_its_data(const EvaluateOptions& options) {
  return !options.inference.inputs.empty() || !options.table.empty() || !options.samples.empty() ||
         !options.classes.empty();
}

}  // namespace

Chain::Chain(PipelineOptions options) : PipelineOptions(std::move(options)) {
  if (pretrain) join_pretraining();
  if (finetune) join_finetuning();
  if (evaluate) join_evaluation();
  if (classify) join_classification();
}

void Chain::take_model(const char* name, const TypedOptions& typed, std::string& model) const {
  if (newest_model_.empty()) return;
  refuse_keys(name, typed, {"model", "from-scratch"}, "it takes the model of the stage before");
  model = newest_model_;
}

void Chain::settle(Work& work) const {
  std::erase(work.inputs, "");
  io::check_rereadable_inputs(work.inputs, "a pipeline");
  std::vector<std::string> read = work.inputs;
  if (!work.model.empty() && work.model != newest_model_) read.push_back(work.model);
  for (const auto& [stage, runs] : {std::pair{"pretrain", pretrain.has_value()},
                                    {"finetune", finetune.has_value()},
                                    {"evaluate", evaluate.has_value()},
                                    {"classify", classify.has_value()}}) {
    for (const std::string& path : read) {
      if (runs && lies_in(path, fs::path(output) / stage))
        throw UsageError(fmt::format("{}: it lies where [{}] writes; choose another -o", path, stage));
    }
  }
}

void Chain::join_training(const char* name, TrainingOptions& training, const TypedOptions& typed, Work& work) {
  refuse_keys(name, typed, {"output", "resume", "dry-run"}, "the pipeline sets it");
  take_model(name, typed, training.model);
  training.output = fs::path(output) / name;
  training.resume = true;
  work.name = name;
  work.typed = typed;
  work.model = training.model;
  work.inputs.insert(work.inputs.end(), training_files_.begin(), training_files_.end());
  work.inputs.insert(work.inputs.end(), {training.split.holdout, training.split.regions, training.reference});
  settle(work);
  newest_model_ = training.output;
  training_reference_ = training.reference;
}

void Chain::join_pretraining() {
  PretrainOptions& options = pretrain->options;
  training_files_ = options.genomes;
  training_files_.insert(training_files_.end(), options.valid.begin(), options.valid.end());
  join_training("pretrain", options.training, pretrain->typed, pretraining);
}

void Chain::join_finetuning() {
  FinetuneOptions& options = finetune->options;
  if (pretrain && (options.training.shape.any() || options.training.shape.masked))
    throw UsageError("[finetune]: it takes the model of [pretrain], so the model's shape belongs there");
  training_files_.clear();
  finetuning.inputs = {options.genomes.samples};
  std::string default_model = default_base_model(card_in_folder(fs::path(output) / "finetune"));
  if (options.labels_bases()) {
    default_model = "";
    training_files_ = options.labelled_genomes;
    training_files_.insert(training_files_.end(), options.valid.begin(), options.valid.end());
    finetuning.inputs = options.labels.paths();
  } else if (options.table.path.empty()) {
    const std::variant<ClassFiles, TaxonFiles> listed = list_genomes(options);
    std::visit(
        [&](const auto& each) {
          for (const auto& file : each.files) training_files_.push_back(file.path);
        },
        listed);
    if (std::holds_alternative<TaxonFiles>(listed)) default_model = kDefaultClassifier;
    if (!options.genomes.taxonomy.empty())
      std::ranges::copy(io::taxdump_files(options.genomes.taxonomy), std::back_inserter(finetuning.inputs));
  } else {
    training_files_.push_back(options.table.path);
    training_files_.insert(training_files_.end(), options.valid.begin(), options.valid.end());
  }
  if (!pretrain && !options.from_scratch && options.training.model.empty()) options.training.model = default_model;
  join_training("finetune", options.training, finetune->typed, finetuning);
}

void Chain::join_evaluation() {
  EvaluateOptions& options = evaluate->options;
  InferenceOptions& inference = options.inference;
  refuse_keys("evaluate", evaluate->typed, {"output", "confusion"}, "the pipeline sets it");
  take_model("evaluate", evaluate->typed, inference.model);
  inference.output = fs::path(output) / "evaluate" / "metrics.tsv";
  if (!names_its_data(options)) {
    if (training_files_.empty()) throw UsageError("[evaluate]: no stage trains, so give it data of its own");
    options.training_files = training_files_;
    if (finetune && options.labels.paths().empty()) options.labels = finetune->options.labels;
    if (inference.reference.empty()) inference.reference = training_reference_;
  }
  evaluation = {"evaluate", evaluate->typed, inference.inputs, inference.model};
  std::vector<std::string>& inputs = evaluation.inputs;
  inputs.insert(inputs.end(), {options.table, options.samples, inference.reference});
  inputs.insert(inputs.end(), options.training_files.begin(), options.training_files.end());
  std::ranges::copy(options.labels.paths(), std::back_inserter(inputs));
  for (const ClassFile& file : options.classes) inputs.push_back(file.path);
  if (!options.samples.empty()) {
    for (const ClassFiles::File& file : read_class_sheet(options.samples).files) inputs.push_back(file.path);
  }
  settle(evaluation);
}

EvaluateOptions Chain::evaluation_of(const models::Card& card) const {
  EvaluateOptions options = evaluate->options;
  if (!names_its_data(options) && !options.part)
    options.part = TrainingRecord(card.provenance).has_part(io::Part::test) ? io::Part::test : io::Part::valid;
  if (!card.classes.empty() && card.task == models::Task::classification)
    options.confusion = fs::path(output) / "evaluate" / kConfusionFile;
  return options;
}

void Chain::join_classification() {
  ClassifyOptions& options = classify->options;
  refuse_keys("classify", classify->typed, {"outdir"}, "the pipeline sets it");
  refuse_keys("classify", classify->typed, {"shard"}, "the report is of whole samples");
  if (options.inference.inputs.empty() && options.samples.empty())
    throw UsageError("[classify]: give it samples or inputs");
  take_model("classify", classify->typed, options.inference.model);
  samples = list_samples_for_folder(options, fs::path(output) / "classify");
  options.outdir = fs::path(output) / "classify";
  for (const ReadSample& sample : samples) {
    Work& work = classifications.emplace_back(
        Work{"classify " + sample.name, classify->typed, sample.inputs(), options.inference.model});
    for (const io::ReadFiles& files : sample.files)
      work.typed["pairing"].push_back(std::to_string(static_cast<int>(files.pairing)));
    work.inputs.insert(work.inputs.end(), {options.inference.reference, options.regions});
    settle(work);
  }
}

}  // namespace dnamamba::pipelines
