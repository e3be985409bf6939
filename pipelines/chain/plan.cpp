#include "pipelines/chain/plan.hpp"

#include <fmt/format.h>

#include "io/base/log.hpp"
#include "io/base/tsv.hpp"
#include "models/model_folder.hpp"
#include "pipelines/classify/classify.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/evaluate/evaluation_data.hpp"
#include "pipelines/training/jobs/with_job.hpp"
#include "pipelines/training/provenance.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {
namespace {

struct Planner {
  const Chain& chain;
  Manifest& manifest;
  std::optional<models::Card> future_card;  // of the newest model, if it is yet to be trained
  std::string table = "work\taction\treason\n";

  // Returns whether it has to run.
  bool list(const Work& work) {
    static constexpr std::array kActions{"run\tnew", "run\tchanged", "resume\tinterrupted", "skip\tunchanged"};
    // Without its model there is nothing to compare it with yet.
    const Manifest::Status status = future_card ? Manifest::Status::fresh : manifest.status(work);
    table += fmt::format("{}\t{}\n", io::tsv_field(work.name),
                         future_card ? "run\tnew model" : kActions[static_cast<size_t>(status)]);
    if (status != Manifest::Status::done) io::note("checking " + work.name);
    return status != Manifest::Status::done;
  }

  [[nodiscard]] models::Card card_for(const Work& work) const {
    return future_card ? *future_card : card_of(work.model);
  }

  // A run that has changed will be set aside, so nothing of it may be kept.
  template <class Options>
  [[nodiscard]] Options as_they_will_run(Options options, const Work& work) const {
    options.training.resume = !future_card && manifest.status(work) == Manifest::Status::started;
    return options;
  }

  void dry_run_pretraining() {
    with_job(as_they_will_run(chain.pretrain->options, chain.pretraining),
             [&](const auto& training, const auto& job) { future_card = dry_run_training_job(training, job); });
  }

  void dry_run_finetuning() {
    with_job(as_they_will_run(chain.finetune->options, chain.finetuning),
             [&](TrainingOptions training, const TrainingJob& job) {
               if (future_card) {
                 // Pretraining's starting point stands in for its result.
                 training.model = chain.pretrain->options.training.model;
                 training.shape = chain.pretrain->options.training.shape;
                 training.freeze = false;
                 if (!training.length) training.length = inherited_length(*future_card).value_or(kDefaultWindow);
               }
               const models::Card card = dry_run_training_job(training, job);
               if (future_card && trained_on_tests(future_card->provenance, card.provenance))
                 io::warn(kSeenTestsWarning);
               future_card = card;
             });
  }

  void plan() {
    if (chain.pretrain && list(chain.pretraining)) dry_run_pretraining();
    if (chain.finetune && list(chain.finetuning)) dry_run_finetuning();
    if (chain.evaluate && list(chain.evaluation)) {
      const models::Card card = card_for(chain.evaluation);
      const Runtime runtime(chain.evaluate->options.inference.common);
      dry_run_evaluation(chain.evaluation_of(card), card);
    }
    std::vector<ReadSample> samples;
    for (size_t i = 0; i < chain.samples.size(); ++i) {
      if (list(chain.classifications[i])) samples.push_back(chain.samples[i]);
    }
    if (!samples.empty()) dry_run_classification(chain.classify->options, samples, card_for(chain.classifications[0]));
  }
};

}  // namespace

std::string check_and_plan(const Chain& chain, Manifest& manifest) {
  Planner planner{chain, manifest};
  planner.plan();
  return planner.table;
}

models::Card card_of(const std::string& model) { return models::load_model(models::find_model(model)).card; }

}  // namespace dnamamba::pipelines
