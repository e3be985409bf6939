#include "pipelines/training/training_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/output_file.hpp"
#include "models/model_folder.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/training/forecast.hpp"
#include "pipelines/training/provenance.hpp"
#include "pipelines/training/step_broadcast.hpp"
#include "pipelines/training/training_loop.hpp"
#include "pipelines/training/training_memory.hpp"
#include "pipelines/training/training_plan.hpp"
#include "pipelines/training/training_runtime.hpp"
#include "pipelines/training/training_setup.hpp"

namespace dnamamba::pipelines {
namespace {

// One rank's part in a run.
struct Participant {
  const TrainingOptions& given;
  const TrainingJob& job;
  const Runtime& runtime;
  Ranks& ranks;
  TrainingSetup setup{given, job, runtime};
  const TrainingOptions& options = setup.options;

  [[nodiscard]] models::TrainableModel make_trainable() {
    models::TrainableModel trainable(setup.model, runtime.arena(), runtime.precision());
    if (options.freeze) trainable.freeze_all_but_head();
    return trainable;
  }

  // Returns the checkpoint that it came from, if any.
  std::optional<std::filesystem::path> take_stored_model(const RunFolder& folder) {
    auto checkpoint = folder.finished() ? folder.path() : folder.newest_checkpoint();
    if (!checkpoint) return std::nullopt;
    models::Model stored = models::load_model(*checkpoint);
    check_same_training(stored.card.provenance, setup.model.card.provenance, options.output);
    const std::string device = TrainingRecord(stored.card.provenance).device;
    if (!folder.finished() && device != describe_hardware(runtime, ranks))
      io::warn("the run so far was on " + device + ", so rounding may differ from an unbroken run's");
    setup.model = std::move(stored);
    return checkpoint;
  }

  void settle_micro_batch(RunState& state, bool resumes, int64_t group_size) const {
    const int64_t group_rows = group_size * kernels::padded_to_tiles(setup.length);
    if (group_size > 1 && group_rows > setup.fitting_rows) {
      runtime.fail_for_memory(fmt::format("comparing {} windows of {} bases", group_size, setup.length),
                              training_bytes(setup.model, runtime, setup.length, group_rows),
                              "lower --length or the model's size");
    }
    if (resumes && !options.micro_batch_tokens && state.micro_batch_rows <= setup.fitting_rows) return;
    const int64_t rows =
        std::max(choose_micro_batch(options, runtime, setup.fitting_rows, setup.length, setup.model.backbone().patch()),
                 setup.model.backbone().streams() && group_size == 1 ? 0 : group_rows);
    if (resumes && rows != state.micro_batch_rows)
      io::warn("the micro-batch has changed, so rounding will differ from an unbroken run's");
    state.micro_batch_rows = rows;
  }

  Outcome lead(RunFolder& folder, const io::Stopwatch& since_start) {
    const auto checkpoint = take_stored_model(folder);
    if (ranks.all_reduce_max(folder.finished() ? 1 : 0) == 1) {
      ranks.part();
      io::note(options.output + " is finished: nothing to do");
      return {};
    }
    io::note(fmt::format("{} {} on {}", job.keeps_weights ? "checking" : "training", setup.model.describe(),
                         describe_hardware(runtime, ranks)));
    const models::TrainableModel trainable = make_trainable();
    const auto objective = job.make_objective(setup.model, setup.data());
    Trainer trainer(trainable, *objective, ranks, options.recipe);
    RunState state = checkpoint ? folder.restore(*checkpoint, trainer.optimiser()) : RunState();
    ranks.copy_from_leader(trainer.optimiser().weights_and_moments());
    settle_micro_batch(state, checkpoint.has_value(), objective->group_size());
    const double rate =
        trial_rate(trainer, runtime, setup.length, state.micro_batch_rows, setup.model.backbone().patch());
    const auto& [genome, split] = setup.data();
    if (checkpoint) {
      io::note("resuming from " + checkpoint->string());
    } else {
      state.schedule = plan_schedule(options, job, setup.model.config, setup.length, objective->group_size(),
                                     genome.known_bases(split.train), rate * static_cast<double>(ranks.count()),
                                     since_start.seconds());
    }
    state.schedule.recipe = options.recipe;
    if (job.keeps_weights) {
      state.final_metrics = {{"step", 0}, {"tokens", 0}};
    } else {
      const Sharing sharing{ranks.count(), objective->group_size()};
      const Forecast forecast{state, sharing, expected_rate(trainer, runtime, state, sharing, rate),
                              training_bytes(setup.model, runtime, setup.length, state.rows_at_once())};
      forecast.announce();
      if (options.dry_run) io::write_file("-", forecast.tsv());
    }
    if (options.dry_run) {
      dismiss(ranks);
      io::note(job.keeps_weights ? "dry run: this model needs no training, and nothing was written"
                                 : "dry run: nothing was written");
      return {};
    }
    if (!checkpoint) io::write_file(folder.path() / models::kSplitFile, io::split_bed(genome, split));
    folder.open_metrics(LossUnit(setup.model.card));
    return TrainingLoop{options,     runtime, ranks,  since_start, *objective,
                        setup.model, trainer, folder, state,       setup.data()}
        .run();
  }

  void follow() {
    const bool is_finished = ranks.all_reduce_max(0) == 1;
    if (is_finished) return ranks.part();
    const models::TrainableModel trainable = make_trainable();
    const auto objective = job.make_objective(setup.model, setup.data());
    Trainer trainer(trainable, *objective, ranks, options.recipe);
    ranks.copy_from_leader(trainer.optimiser().weights_and_moments());
    follow_leader(ranks, trainer, setup.fitting_rows);
  }
};

}  // namespace

Outcome run_training_job(const TrainingOptions& options, const TrainingJob& job) {
  const io::Stopwatch since_start;
  const std::vector<std::string> inputs = check_training_options(options, job);
  const std::optional<Placement> place = Placement::from_environment();
  if (place && place->rank > 0) io::set_quiet(true);
  const TrainingRuntime runtime(place ? place->own(options.common) : options.common);
  // They meet before anything slow or fallible, so that one's failure ends them all.
  if (place) io::note(fmt::format("meeting {} ranks at {}:{}", place->ranks, place->host, place->port));
  Ranks ranks = place ? Ranks(*place, runtime.device(), options.rank_timeout) : Ranks();
  std::optional<RunFolder> folder;
  if (ranks.leads()) folder.emplace(options, inputs);

  Participant participant{options, job, runtime, ranks};
  // Each rank has chosen its copy hints by its own device and its view of the folder.
  io::Json settled = participant.setup.model.card.provenance;
  settled["settings"]["copy-hints"] = participant.setup.model.backbone().takes_copy_hints();
  check_ranks_agree(ranks, settled, options.output);
  if (folder) return participant.lead(*folder, since_start);
  participant.follow();
  // A follower always exits with 0, because a launcher that saw anything else would end the leader while it saves.
  return {};
}

models::Card dry_run_training_job(const TrainingOptions& options, const TrainingJob& job) {
  check_training_options(options, job);
  const TrainingRuntime runtime(options.common);
  const TrainingSetup setup(options, job, runtime);
  job.make_objective(setup.model, setup.data());
  return setup.model.card;
}

}  // namespace dnamamba::pipelines
