#include "pipelines/training/objectives/table_objective.hpp"

#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>

#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "pipelines/datasets/held_out_rows.hpp"
#include "pipelines/datasets/trained_share.hpp"
#include "pipelines/engine/genome_windows.hpp"
#include "pipelines/metrics/calibration_fit.hpp"
#include "pipelines/metrics/measuring.hpp"

namespace dnamamba::pipelines {
namespace {

using models::Task;

at::Tensor standardised(const Targets& targets, const models::Card& card) {
  std::vector<double> values;
  for (const std::vector<double>& row : targets) values.insert(values.end(), row.begin(), row.end());
  const at::Tensor table = at::tensor(values, at::kDouble).view({std::ssize(targets), -1});
  return ((table - card.value_mean) / card.value_deviation).to(at::kFloat);
}

// [rows, 1] or [rows, labels], with a mean of about 1 over the training rows.
at::Tensor balancing_weights(const at::Tensor& targets, const io::Intervals& training, const models::Card& card) {
  std::vector<int64_t> rows;
  rows.reserve(training.size());
  for (const io::Interval& row : training) rows.push_back(static_cast<int64_t>(row.contig));
  const at::Tensor trained = targets.index_select(0, at::tensor(rows));
  const auto count = static_cast<double>(rows.size());
  if (card.task == Task::multi_label) {
    const at::Tensor set = trained.sum(0);
    return count / 2 * (targets / set.clamp_min(1) + (1 - targets) / (count - set).clamp_min(1));
  }
  const int64_t classes = std::ssize(card.classes);
  const at::Tensor counts = trained.flatten().to(at::kLong).bincount({}, classes).to(at::kFloat);
  return (count / static_cast<double>(classes) / counts).take(targets.to(at::kLong));
}

class TableObjective : public Objective {
 public:
  TableObjective(const models::Model& model, const TrainingData& data, const Targets& targets, bool balanced)
      : card_(model.card),
        data_(data),
        truths_(targets),
        targets_(standardised(targets, card_)),
        independent_rows_(independent_rows(data.genome, data.split.valid)) {
    weights_ =
        balanced ? balancing_weights(targets_, data.split.train, card_) : targets_.new_ones({targets_.size(0), 1});
    targets_ = targets_.to(models::torch_device(model.device()));
    weights_ = weights_.to(models::torch_device(model.device()));
  }

  [[nodiscard]] Readout readout() const override { return readout_of(card_.pool); }

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const override {
    const io::Interval& row = data_.split.train[random.below(std::ssize(data_.split.train))];
    const io::Interval window = row.range.length() <= length || card_.aligned_length
                                    ? row
                                    : io::WindowSampler(data_.genome, {row}).sample(random, length);
    SequenceView view = on_random_strand(data_.genome, window, random);
    if (card_.strands == models::Strands::forward) view.strand = io::Strand::forward;
    return {readout() == Readout::last ? view.without_final_ns() : view, static_cast<int64_t>(row.contig)};
  }

  [[nodiscard]] at::Tensor loss_sum(const Activations& activations, const at::Tensor& labels) const override {
    const at::Tensor logits = activations.class_logits();
    return (losses(logits, targets_.index_select(0, labels)) * weights_.index_select(0, labels)).mean(1).sum();
  }

  [[nodiscard]] int64_t loss_terms(const Sample& /*sample*/) const override { return 1; }

  // On all held-out rows each time, because the best weights are chosen by it.
  [[nodiscard]] Validation validate(const models::Model& model, const Runtime& runtime, int64_t /*length*/,
                                    int64_t /*most_bases*/) const override {
    const Outcomes outcomes = held_out_outcomes(model, runtime);
    std::vector<Metric> metrics = measure(outcomes, card_);
    Validation validation{.metrics = io::Json::object(),
                          .learning = learning_in(outcomes, metrics, card_, independent_rows_)};
    // A few lucky calls would look perfect.
    for (Metric& metric : metrics) {
      if (metric.name == "precision" && validation.learning == Learning::at_chance) metric.value = NAN;
    }
    validation.reports[kValidationFile] = metrics_tsv(metrics);
    for (const Metric& metric : metrics) {
      if (!metric.of_class.empty()) break;
      validation.metrics["valid_" + metric.name] = metric.value;
      validation.summary += fmt::format("{} {:.4f}, ", metric.name, metric.value);
    }
    validation.summary += "on " + io::count_of(metrics[0].count, "held-out row");
    validation.selection_metric = selection_metric_of(metrics, card_.task);
    return validation;
  }

  void finish(models::Model& model, const Runtime& runtime, int64_t /*bases*/, Validation& validation) const override {
    constexpr int64_t kFewestToCalibrate = 32;
    if (card_.task != Task::regression && std::ssize(data_.split.valid) < kFewestToCalibrate) {
      io::note(fmt::format("the probabilities are not calibrated, which takes {} validation rows", kFewestToCalibrate));
    } else if (card_.task != Task::regression) {
      // The head is linear, so its weights can hold the temperature.
      const double scale = fit_logit_scale(held_out_outcomes(model, runtime), card_.task);
      for (const models::Parameter& parameter : model.head_parameters())
        models::as_tensor(parameter.values).mul_(scale);
      io::note(fmt::format("calibrated on the validation rows, at a temperature of {:.2f}", 1 / scale));
      validation = validate(model, runtime, 0, 0);
    }
    validation.reports[kTrainedRowsFile] = trained_rows_text(data_.genome, data_.split.train);
  }

 private:
  [[nodiscard]] Outcomes held_out_outcomes(const models::Model& model, const Runtime& runtime) const {
    const EngineSettings settings{Output::class_logits, card_.pool, card_.strands == models::Strands::both,
                                  card_.context};
    return head_outcomes(runtime.prepare(model), runtime, settings, data_.genome, data_.split.valid,
                         [&](size_t row) { return truths_[row]; });
  }

  [[nodiscard]] at::Tensor losses(const at::Tensor& logits, const at::Tensor& targets) const {
    if (card_.task == Task::regression) return (logits - targets).square();
    if (card_.task == Task::multi_label) return (1 - targets) * logits - at::log_sigmoid(logits);
    return logits.log_softmax(1).gather(1, targets.to(at::kLong)).neg();
  }

  models::Card card_;
  const TrainingData& data_;
  const Targets& truths_;
  at::Tensor targets_, weights_;  // a regression's targets are in deviations from the mean
  int64_t independent_rows_;
};

}  // namespace

std::unique_ptr<Objective> make_table_objective(const models::Model& model, const TrainingData& data,
                                                const Targets& targets, bool balanced) {
  return std::make_unique<TableObjective>(model, data, targets, balanced);
}

}  // namespace dnamamba::pipelines
