#include "pipelines/training/training_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/base/error.hpp"
#include "io/base/output_file.hpp"
#include "io/base/signals.hpp"
#include "io/base/tsv.hpp"
#include "io/base/units.hpp"
#include "io/sequence/sketch.hpp"
#include "models/model_folder.hpp"
#include "pipelines/core/training_record.hpp"
#include "pipelines/datasets/trained_share.hpp"
#include "pipelines/training/provenance.hpp"
#include "pipelines/training/step_broadcast.hpp"

namespace dnamamba::pipelines {
namespace {

constexpr double kSecondsBetweenReports = 10;

// Validation costs a few percent of the training before it, whatever the device and the budget.
int64_t validation_size(int64_t trained_tokens, int64_t most) {
  return std::clamp<int64_t>(trained_tokens / 16, 4096, most);
}

void show_table(const std::string& title, const std::string& tsv, const std::filesystem::path& folder) {
  constexpr size_t kLongestShown = 4096;
  const std::string table = tsv.size() <= kLongestShown ? io::align_columns(tsv) : "";
  // All its lines are as long as the first.
  io::note(!table.empty() && io::fits_terminal(std::min(table.size(), table.find('\n')))
               ? title + ":\n" + table
               : fmt::format("{}: too large to show here; see the tables in {}", title, folder.string()));
}

}  // namespace

double TrainingLoop::progress(double steps_ahead) const {
  return state.schedule.progress(static_cast<double>(state.step) + steps_ahead, state.seconds);
}

StepShape TrainingLoop::shape_of_step(int64_t ahead) const {
  return {options.common.seed, state.step + ahead, state.schedule.length_at(progress(static_cast<double>(ahead))),
          state.schedule.batch_tokens, state.micro_batch_rows};
}

bool TrainingLoop::must_stop() const {
  return io::DeferredSignals::pending() != 0 || (options.stop_after && since_start.seconds() >= *options.stop_after);
}

// Returns the step's metrics, or null if it was dropped.
io::Json TrainingLoop::take_step() {
  const StepShape shape = shape_of_step(0);
  const double learning_rate = state.schedule.learning_rate(progress(0.5));
  broadcast_step(ranks, {shape, shape_of_step(1), learning_rate});
  // --stop-after lets the step finish, so that every run of a queue makes headway.
  const auto report =
      trainer.step(shape, learning_rate, shape_of_step(1), [] { return io::DeferredSignals::pending() != 0; });
  if (!report) return {};
  if (!std::isfinite(report->loss) || !std::isfinite(report->gradient_norm)) {
    throw Error(
        fmt::format("the loss or its gradient turned NaN at step {}; earlier checkpoints are intact. "
                    "Start again with a lower --lr",
                    state.step + 1));
  }
  ++state.step;
  state.micro_batch_rows = report->micro_batch_rows;
  state.tokens += report->tokens;
  return {{"step", state.step},     {"tokens", state.tokens},
          {"loss", report->loss},   {"learning_rate", learning_rate},
          {"length", shape.length}, {"gradient_norm", report->gradient_norm}};
}

// Returns whether the run has reached its target.
bool TrainingLoop::validate_if_due(io::Json& metrics) {
  const auto due = static_cast<int64_t>(progress() * static_cast<double>(options.recipe.validations));
  if (due <= state.validations) return false;
  state.validations = due;
  if (state.validation_bases == 0) state.validation_bases = validation_size(state.tokens, int64_t{4} << 20U);
  const Validation validation = objective.validate(model, runtime, metrics["length"], state.validation_bases);
  metrics.update(validation.metrics);
  io::note(
      fmt::format("step {}: {}; {}", state.step, LossUnit(model.card).describe(metrics["loss"]), validation.summary));
  keep_if_best(validation.selection_metric);
  return validation.reaches_target && metrics["length"] == state.schedule.length;
}

void TrainingLoop::keep_if_best(std::optional<double> selection_metric) {
  // A tie goes to the later weights, which are surer of the same answers.
  if (!selection_metric || (state.best && *selection_metric < state.best->selection_metric)) return;
  state.best = {*selection_metric, state.step, state.validations};
  for (const models::TrainedParameter& parameter : trainer.parameters()) {
    if (parameter.value.requires_grad()) state.best->weights[parameter.name] = parameter.value.detach().clone();
  }
}

bool TrainingLoop::is_out_of_patience() const {
  return options.patience && state.best && state.validations - state.best->validation >= *options.patience;
}

// Returns whether earlier weights had a higher selection metric.
bool TrainingLoop::return_to_best(std::optional<double> selection_metric) {
  if (!selection_metric || !state.best || state.best->selection_metric <= *selection_metric) return false;
  for (const models::TrainedParameter& parameter : trainer.parameters()) {
    if (parameter.value.requires_grad()) parameter.value.detach().copy_(state.best->weights.at(parameter.name));
  }
  io::note(fmt::format("keeping the weights of step {}, which validated best", state.best->step));
  return true;
}

void TrainingLoop::record_progress() {
  model.card.provenance["trained"] = {{"steps", state.step},
                                      {"bases", state.tokens},
                                      {"batch_tokens", state.schedule.batch_tokens},
                                      {"device", describe_hardware(runtime, ranks)}};
}

void TrainingLoop::checkpoint() {
  record_progress();
  folder.checkpoint(state, model, trainer.optimiser());
}

void TrainingLoop::report(const std::string& status) { folder.write_report("Training " + model.describe(), status); }

void TrainingLoop::report_progress(std::string_view word) {
  report(fmt::format("{} after step {} ({:.0f}%), with {} trained on.", word, state.step, 100 * progress(),
                     io::format_bases(static_cast<double>(state.tokens))));
}

Outcome TrainingLoop::stop() {
  checkpoint();
  report_progress("Stopped");
  io::note(fmt::format("stopped after step {} ({:.0f}%); the same command with --resume goes on", state.step,
                       100 * progress()));
  const int signal = dismiss(ranks);
  return {signal != 0 ? Outcome::Kind::signalled : Outcome::Kind::time_is_up, signal};
}

void TrainingLoop::publish() {
  io::Json metrics = state.final_metrics;
  const int64_t held_out_bases = validation_size(state.tokens, int64_t{64} << 20U);
  const auto validate = [&](int64_t bases) { return objective.validate(model, runtime, state.schedule.length, bases); };
  // The last weights are compared with the best on the same data.
  const bool goes_back = state.best && return_to_best(validate(state.validation_bases).selection_metric);
  Validation validation = validate(held_out_bases);
  objective.finish(model, runtime, 4 * held_out_bases, validation);
  if (goes_back) validation.metrics["kept_step"] = state.best->step;
  validation.reports[kTrainedKmersFile] = io::Sketch(data.genome, data.split.train).text();
  metrics.update(validation.metrics);
  folder.add_metrics(metrics);
  for (const auto& [name, text] : validation.reports) io::write_file(folder.path() / name, text);
  record_progress();
  model.card.provenance["held_out"] = validation.metrics;
  if (validation.learning == Learning::at_chance) model.card.provenance[kBeatsChanceKey] = false;
  // The report is written before the card, which marks the run as finished.
  report(fmt::format("Finished after {} on {}: {}.{}", io::count_of(state.step, "step"),
                     io::format_bases(static_cast<double>(state.tokens)), validation.summary,
                     validation.learning == Learning::at_chance ? " That is no better than chance." : ""));
  models::save_model(model, folder.path(), options.save_precision);

  const auto bases = static_cast<double>(state.tokens);
  io::note(state.step == 0 ? validation.summary
                           : fmt::format("trained on {} in {} ({}/s): {}", io::format_bases(bases),
                                         io::format_duration(state.seconds), io::format_bases(bases / state.seconds),
                                         validation.summary));
  for (const auto& [title, tsv] : validation.shown) show_table(title, tsv, folder.path());
  io::note("wrote " + folder.path().string());
  if (validation.learning == Learning::at_chance)
    io::warn("the model has learnt nothing that held-out data can show: it is no better than chance, with " +
             validation.summary);
  if (validation.learning == Learning::too_little_data)
    io::warn("too little was held out to tell whether the model has learnt anything");
}

Outcome TrainingLoop::run() {
  const Outcome outcome = state.final_metrics.is_null() ? train() : Outcome();
  if (outcome.kind != Outcome::Kind::finished) return outcome;
  // A signal may have come during the last step or its checkpoint.
  if (const int signal = dismiss(ranks)) return {Outcome::Kind::signalled, signal};
  publish();
  return outcome;
}

Outcome TrainingLoop::train() {
  const io::DeferredSignals deferred;
  const io::Stopwatch watch;
  const RunState start = state;
  const double start_progress = progress();
  io::Stopwatch since_checkpoint, since_report;
  io::Progress bar;
  report_progress("Last written");
  while (true) {
    io::Json metrics = take_step();
    if (metrics.is_null()) return stop();
    state.seconds = start.seconds + watch.seconds();
    if (progress() >= 1 || validate_if_due(metrics) || is_out_of_patience()) {
      // The last validation can take a while, and a kill during it should cost no training.
      state.final_metrics = metrics;
      checkpoint();
      return {};
    }
    folder.add_metrics(metrics);
    if (must_stop()) return stop();
    if (since_checkpoint.seconds() >= options.checkpoint_every) {
      checkpoint();
      since_checkpoint = {};
    }
    if (since_report.seconds() >= kSecondsBetweenReports) {
      report_progress("Last written");
      since_report = {};
    }
    const double seconds_left = watch.seconds() * (1 - progress()) / (progress() - start_progress);
    bar.show(progress(),
             fmt::format("step {}  {}  {}/s  {} left", state.step, LossUnit(model.card).describe(metrics["loss"]),
                         io::format_bases(static_cast<double>(state.tokens - start.tokens) / watch.seconds()),
                         io::format_duration(seconds_left)));
  }
}

}  // namespace dnamamba::pipelines
