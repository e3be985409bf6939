#include "pipelines/trainer.hpp"

#include <algorithm>
#include <utility>

#include "io/log.hpp"

namespace dnamamba::pipelines {

int64_t padded_rows(int64_t length) { return kernels::ceil_div(length, kernels::kTile) * kernels::kTile; }

int64_t trainable_rows(const models::Model& model, const Runtime& runtime) {
  // Gradients, two moments, and the copies that the blocks lay out for their kernels.
  const int64_t fixed = 5 * model.parameter_count() * int64_t{sizeof(float)};
  return std::max<int64_t>(0, runtime.memory_budget() - fixed) /
         model.backbone().training_bytes_per_row(runtime.precision());
}

Trainer::Trainer(const models::Model& model, const Runtime& runtime, const Objective& objective)
    : model_(model), runtime_(runtime), objective_(objective), optimiser_(model.parameters()) {}

Trainer::Prepared Trainer::prepare(const StepShape& shape) const {
  Prepared prepared{shape, {}};
  std::vector<Slice> slices;
  std::vector<int64_t> labels;
  int64_t rows = 0;
  const auto close_part = [&] {
    const at::Tensor staged = models::staging_tensor({std::ssize(labels)}, at::kLong, model_.device());
    std::copy(labels.begin(), labels.end(), staged.data_ptr<int64_t>());
    prepared.parts.push_back({Batch(slices, objective_.readout(), model_.device()), staged});
    slices.clear();
    labels.clear();
    rows = 0;
  };
  for (int64_t index = 0; prepared.tokens < shape.batch_tokens; ++index) {
    io::Random random{shape.seed, shape.step, index};
    const Sample sample = objective_.draw(random, shape.length);
    if (rows > 0 && rows + padded_rows(sample.slice.length()) > shape.micro_batch_rows) close_part();
    slices.push_back(sample.slice);
    labels.push_back(sample.label);
    rows += padded_rows(sample.slice.length());
    prepared.tokens += sample.slice.length();
    prepared.loss_terms += objective_.loss_terms(sample);
  }
  close_part();
  return prepared;
}

at::Tensor Trainer::accumulate(const MicroBatch& part, int64_t loss_terms) {
  models::State no_state;
  const at::Tensor labels = part.labels.to(model_.device(), at::kLong, /*non_blocking=*/true);
  const at::Tensor loss = objective_.loss_sum(part.batch.run(model_, runtime_.precision(), no_state), labels) /
                          std::max<int64_t>(1, loss_terms);
  loss.backward();
  return loss.detach();
}

std::optional<StepReport> Trainer::step(const StepShape& shape, double learning_rate, const StepShape& next,
                                        const std::function<bool()>& stop) {
  const Prepared current = upcoming_.shape == shape ? std::exchange(upcoming_, {}) : prepare(shape);
  at::Tensor loss;
  for (const MicroBatch& part : current.parts) {
    if (loss.defined() && stop()) {
      optimiser_.clear_gradients();
      return std::nullopt;
    }
    const at::Tensor share = accumulate(part, current.loss_terms);
    loss = loss.defined() ? loss + share : share;
  }
  const at::Tensor norm = optimiser_.update(shape.step + 1, learning_rate);
  upcoming_ = prepare(next);
  return StepReport{current.tokens, loss.item<double>(), norm.item<double>()};
}

double Trainer::measure_rate(const StepShape& shape) {
  const Prepared trial = prepare(shape);
  const auto time_passes = [&] {
    const io::Stopwatch watch;
    for (const MicroBatch& part : trial.parts) accumulate(part, trial.loss_terms).item<double>();
    optimiser_.clear_gradients();
    return watch.seconds();
  };
  // The first pass loads kernels and takes memory.
  time_passes();
  return static_cast<double>(trial.tokens) / time_passes();
}

}  // namespace dnamamba::pipelines
