#include "pipelines/training/trainer.hpp"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <utility>

#include "io/base/log.hpp"
#include "kernels/out_of_memory.hpp"
#include "models/autograd/libtorch.hpp"
#include "pipelines/core/stretches.hpp"

namespace dnamamba::pipelines {

Trainer::Trainer(const models::TrainableModel& model, const Objective& objective, const Ranks& ranks,
                 const Recipe& recipe)
    : model_(model),
      objective_(objective),
      ranks_(ranks),
      optimiser_(model.parameters(), recipe),
      replays_(recipe.replays_steps),
      limit_(model.arena) {}

StepShape Trainer::fitted(StepShape shape) const {
  shape.micro_batch_rows = std::min(shape.micro_batch_rows, limit_.rows());
  return shape;
}

StepShape Trainer::own_share(StepShape shape) const {
  shape.share = {ranks_.index(), ranks_.count()};
  return fitted(shape);
}

std::deque<Trainer::Group> Trainer::draw(const StepShape& shape, int64_t first_index, int64_t count) const {
  constexpr int64_t kBasesOfTask = 8192;
  std::deque<Group> groups(count);
  const auto draw_some = [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) {
      io::Random random{shape.seed, shape.step, first_index + static_cast<int64_t>(i)};
      groups[i] = objective_.draw_group(random, shape.length);
    }
  };
  for_each_stretch(groups.size(), draw_some, kernels::ceil_div(kBasesOfTask, shape.length));
  return groups;
}

Trainer::Prepared Trainer::prepare(const StepShape& shape) const {
  Prepared prepared{shape, {}};
  std::vector<Slice> slices;
  std::vector<Sample> owners;  // of what the slices point to
  std::vector<int64_t> labels;
  int64_t rows = 0;
  const auto close_part = [&] {
    prepared.parts.push_back({Batch(slices, objective_.readout(), model_.model, model_.arena),
                              models::as_tensor(model_.arena.upload_indices(labels)).flatten()});
    slices.clear();
    owners.clear();
    labels.clear();
    rows = 0;
  };
  // Every rank draws every group, and each goes to the rank that has the fewest bases.
  std::vector<int64_t> loads(shape.share.count);
  std::deque<Group> drawn;
  const int64_t most_of_group = objective_.group_size() * shape.length;
  for (int64_t index = 0, left = shape.batch_tokens; left > 0; ++index, drawn.pop_front()) {
    // No sample is longer than the length, so all of these will be needed.
    if (drawn.empty()) drawn = draw(shape, index, kernels::ceil_div(left, most_of_group));
    const Group& group = drawn.front();
    int64_t bases = 0, own_rows = 0;
    for (const Sample& sample : group) {
      bases += sample.view.length();
      own_rows += kernels::padded_to_tiles(sample.view.length());
      prepared.loss_terms += objective_.loss_terms(sample);
    }
    prepared.is_regular &= bases == most_of_group;
    prepared.tokens += bases;
    // One short window must not cost a whole group more.
    left -= group.size() > 1 ? most_of_group : bases;
    const auto lightest = std::min_element(loads.begin(), loads.end());
    *lightest += bases;
    if (lightest - loads.begin() != shape.share.index) continue;
    if (rows > 0 && rows + own_rows > shape.micro_batch_rows) close_part();
    for (const Sample& sample : group) {
      slices.push_back(sample.slice());
      if (sample.own_bases || sample.supervision) owners.push_back(sample);
      labels.push_back(sample.label);
    }
    rows += own_rows;
  }
  if (rows > 0) close_part();
  return prepared;
}

at::Tensor Trainer::accumulate(const Prepared& step, const std::function<bool()>& stop) {
  if (step.parts.empty()) return at::zeros({}, models::torch_device(model_.arena.device()));
  at::Tensor loss;
  for (const MicroBatch& part : step.parts) {
    if (loss.defined() && stop()) {
      optimiser_.clear_gradients();
      return {};
    }
    const at::Tensor share =
        objective_.loss_sum({model_, part.batch.upload(), step.shape.micro_batch_rows}, part.labels) /
        std::max<int64_t>(1, step.loss_terms);
    share.backward();
    loss = loss.defined() ? loss + share.detach() : share.detach();
  }
  return loss;
}

at::Tensor Trainer::find_gradients(Prepared& step, const std::function<bool()>& stop) {
  at::Tensor loss;
  const auto try_step = [&] { models::with_our_exceptions([&] { loss = accumulate(step, stop); }); };
  while (!limit_.attempt(std::min(step.shape.micro_batch_rows, step.tokens), try_step)) {
    optimiser_.clear_gradients();
    step = prepare(fitted(step.shape));
  }
  return loss;
}

bool Trainer::all_reduce_gradients(const at::Tensor& loss, const StepShape& next, const std::function<bool()>& stop) {
  upcoming_ = prepare(own_share(next));
  // The device finishes first, so that it is nearly always Gloo that meets a dead rank, and not NCCL.
  if (loss.defined()) loss.item<double>();
  if (ranks_.all_reduce_max(!loss.defined() || stop() ? 1 : 0) == 1) {
    optimiser_.clear_gradients();
    return false;
  }
  std::vector<at::Tensor> shares = optimiser_.gradients();
  shares.push_back(loss);
  ranks_.all_reduce_sum(shares);
  return true;
}

bool Trainer::can_replay(const Prepared& step) const {
  // A step with a window that a contig's end has cut short is not worth a recording.
  return replays_ && step.is_regular && !ranks_.joined() && model_.model.table_parameters().empty() &&
         step.parts.size() == 1 && step.tokens <= step.shape.micro_batch_rows;
}

std::optional<StepReport> Trainer::replay(const Prepared& step, double learning_rate, const StepShape& next) {
  const auto& [batch, labels] = step.parts[0];
  const ReplayedStep::Inputs inputs{batch, labels, step.loss_terms, step.shape.step + 1, learning_rate};
  at::Tensor on_device;
  const auto take_step = [&] {
    if (!replayed_ || !replayed_->serves(batch)) replayed_.emplace(model_, objective_, optimiser_, inputs);
    on_device = replayed_->take(inputs);
  };
  try {
    models::with_our_exceptions(take_step);
  } catch (const kernels::OutOfGpuMemory&) {
    replays_ = false;
    replayed_.reset();
    optimiser_.clear_gradients();
    return std::nullopt;
  }
  upcoming_ = prepare(own_share(next));
  const at::Tensor outcome = on_device.cpu();
  return StepReport{step.tokens, outcome[0].item<double>(), outcome[1].item<double>(), step.shape.micro_batch_rows};
}

std::optional<StepReport> Trainer::step(const StepShape& shape, double learning_rate, const StepShape& next,
                                        const std::function<bool()>& stop) {
  Prepared current = upcoming_.shape == own_share(shape) ? std::exchange(upcoming_, {}) : prepare(own_share(shape));
  if (can_replay(current)) {
    if (const auto report = replay(current, learning_rate, next)) return report;
  }
  const at::Tensor loss = find_gradients(current, stop);
  const bool is_whole = ranks_.joined() ? all_reduce_gradients(loss, next, stop) : loss.defined();
  if (!is_whole) return std::nullopt;
  const at::Tensor norm = optimiser_.update(shape.step + 1, learning_rate);
  if (upcoming_.shape != own_share(next)) upcoming_ = prepare(own_share(next));
  return StepReport{current.tokens, loss.item<double>(), norm.item<double>(), current.shape.micro_batch_rows};
}

double Trainer::measure_rate(const StepShape& shape) {
  Prepared trial = prepare(fitted(shape));
  const auto time_passes = [&] {
    const io::Stopwatch watch;
    const at::Tensor loss = find_gradients(trial, [] { return false; });
    std::ignore = prepare(fitted(shape));
    loss.item<double>();
    optimiser_.clear_gradients();
    return watch.seconds();
  };
  // The first pass loads kernels and takes memory.
  time_passes();
  return static_cast<double>(trial.tokens) / time_passes();
}

}  // namespace dnamamba::pipelines
