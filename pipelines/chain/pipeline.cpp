#include <fmt/format.h>

#include <set>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/folder_lock.hpp"
#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "io/base/tsv.hpp"
#include "io/formats/output_guard.hpp"
#include "models/format/model_location.hpp"
#include "pipelines/chain/plan.hpp"
#include "pipelines/chain/report.hpp"
#include "pipelines/classify/classify.hpp"
#include "pipelines/training/distributed/placement.hpp"
#include "pipelines/training/jobs/with_job.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {
namespace {

namespace fs = std::filesystem;

// A model may have cost days, so it is never deleted.
void set_aside(const fs::path& folder) {
  if (!fs::exists(folder)) return;
  fs::path aside;
  for (int count = 1; aside.empty() || fs::exists(aside); ++count)
    aside = fmt::format("{}.old-{}", folder.string(), count);
  const io::FolderLock nobody_is_training(folder);
  fs::rename(folder, aside);
  io::warn(fmt::format("{} was made from other inputs or options, or is incomplete; it is now {}", folder.string(),
                       aside.string()));
}

template <class Options>
Outcome run_training_stage(const Options& options, const Work& work, Manifest& manifest) {
  const Manifest::Status status = manifest.status(work);
  if (status == Manifest::Status::done) return {};
  io::note("== " + work.name);
  const fs::path folder = options.training.output;
  if (status != Manifest::Status::started) set_aside(folder);
  manifest.start(work);
  manifest.save();
  io::remove_partial_files(folder);
  const Outcome outcome = run_job(options);
  if (outcome.kind != Outcome::Kind::finished) return outcome;
  std::vector<std::string> outputs = models::model_files(folder);
  outputs.push_back(folder / models::kSplitFile);
  manifest.finish(work, outputs);
  return outcome;
}

void run_evaluation_stage(const Chain& chain, Manifest& manifest) {
  if (manifest.status(chain.evaluation) == Manifest::Status::done) return;
  io::note("== evaluate");
  const EvaluateOptions options = chain.evaluation_of(card_of(chain.evaluation.model));
  manifest.start(chain.evaluation);
  manifest.save();
  const fs::path folder = fs::path(options.inference.output).parent_path();
  io::make_output_folder(folder);
  io::remove_partial_files(folder);
  evaluate(options);
  manifest.finish(chain.evaluation, {options.inference.output, options.confusion});
}

void run_classification_stage(const Chain& chain, Manifest& manifest) {
  std::vector<ReadSample> samples;
  std::vector<const Work*> works;
  for (size_t i = 0; i < chain.samples.size(); ++i) {
    if (manifest.status(chain.classifications[i]) == Manifest::Status::done) continue;
    manifest.start(chain.classifications[i]);
    samples.push_back(chain.samples[i]);
    works.push_back(&chain.classifications[i]);
  }
  if (samples.empty()) return;
  io::note("== classify");
  manifest.save();
  io::remove_partial_files(chain.classify->options.outdir);
  classify_samples(chain.classify->options, samples,
                   [&](size_t i) { manifest.finish(*works[i], samples[i].outputs().all()); });
}

void warn_of_leftovers(const Chain& chain, const Manifest& manifest) {
  std::set<std::string> planned{chain.pretraining.name, chain.finetuning.name, chain.evaluation.name};
  for (const Work& work : chain.classifications) planned.insert(work.name);
  for (const std::string& name : manifest.work_names()) {
    if (!planned.contains(name))
      io::warn(fmt::format("'{}' is no longer in the pipeline, so what it wrote may be from another model", name));
  }
}

Outcome run_stages(const Chain& chain, Manifest& manifest) {
  Outcome outcome;
  if (chain.pretrain) outcome = run_training_stage(chain.pretrain->options, chain.pretraining, manifest);
  if (chain.finetune && outcome.kind == Outcome::Kind::finished)
    outcome = run_training_stage(chain.finetune->options, chain.finetuning, manifest);
  if (outcome.kind != Outcome::Kind::finished) return outcome;
  if (chain.evaluate) run_evaluation_stage(chain, manifest);
  if (chain.classify) run_classification_stage(chain, manifest);
  return outcome;
}

}  // namespace

Outcome run_pipeline(const PipelineOptions& options) {
  if (Placement::from_environment())
    throw UsageError("a pipeline runs as one process; start pretrain and finetune themselves on several ranks");
  const Chain chain(options);
  const fs::path folder = options.output;
  io::guard_outputs({.results = {folder / kReportFile}}, {}, options.force);
  if (options.dry_run) {
    Manifest manifest(folder);
    io::write_file("-", check_and_plan(chain, manifest));
    return {};
  }

  const io::ClaimedFolder claim(folder);
  Manifest manifest(folder);
  io::note(io::align_columns(check_and_plan(chain, manifest)));
  manifest.save();
  io::remove_partial_files(folder);
  warn_of_leftovers(chain, manifest);
  const Outcome outcome = run_stages(chain, manifest);
  if (outcome.kind != Outcome::Kind::finished) return outcome;
  io::write_file(folder / kReportFile, pipeline_report(chain));
  io::note("wrote " + (folder / kReportFile).string());
  return outcome;
}

}  // namespace dnamamba::pipelines
