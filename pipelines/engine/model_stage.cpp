#include "pipelines/engine/model_stage.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <utility>

namespace dnamamba::pipelines {
namespace {

int64_t rows_of(std::span<const Slice> slices) {
  int64_t rows = 0;
  for (const Slice& slice : slices) rows += slice.length();
  return rows;
}

at::Tensor answers(const Activations& activations) {
  const at::Tensor all = activations.log_probabilities(0, activations.model.config.vocabulary_rows);
  const at::Tensor wanted = activations.target.to(at::kLong).unsqueeze(1);
  return at::cat({all.gather(1, wanted), all.argmax(1, /*keepdim=*/true).eq(wanted).to(at::kFloat)}, 1);
}

}  // namespace

at::Tensor ModelStage::run(std::span<const Slice> slices, const std::vector<Batch>& shares) {
  return shares.size() == 1 ? in_parts_that_fit(slices, shares.data()) : side_by_side(shares);
}

at::Tensor ModelStage::run(std::span<const PrefixTree> forks) {
  ForkOutputs out;
  run_forks(forks, out);
  out.prefixes.insert(out.prefixes.end(), out.suffixes.begin(), out.suffixes.end());
  return at::cat(out.prefixes);
}

at::Tensor ModelStage::outputs(const Batch& batch, models::State& state) const {
  const Activations activations = batch.run(model_, runtime_.precision(), state, settings_.layer);
  const auto hidden = [&](const at::Tensor& features) {
    return settings_.layer ? model_.backbone().mean_of_strands(features) : model_.backbone().hidden(features);
  };
  const auto pooled = [&](const at::Tensor& rows) {
    return settings_.bin ? rows * activations.mask.unsqueeze(1) : activations.sums(rows);
  };
  switch (settings_.output) {
    case Output::log_likelihood:
      return pooled(activations.log_likelihoods(io::kTokenA, io::kBaseCount));
    case Output::base_log_probabilities:
      return pooled(activations.log_probabilities(io::kTokenA, io::kBaseCount));
    case Output::hidden:
      return hidden(pooled(activations.features));
    case Output::answers:
      return pooled(answers(activations));
    case Output::class_logits:
      break;
  }
  return activations.class_logit_sums();
}

// Only a batch's first slice can resume, and one that goes on has a batch to itself.
at::Tensor ModelStage::side_by_side(const std::vector<Batch>& shares) {
  models::Tensors parts(shares.size());
  tbb::parallel_for(size_t{0}, shares.size(), [&](size_t i) {
    // Neither setting passes to other threads by itself.
    at::internal::lazy_init_num_threads();
    const c10::NoGradGuard inference;
    models::State state = state_;
    // Otherwise a thread that waits for its helpers could start on a whole other share.
    tbb::this_task_arena::isolate([&] { parts[i] = outputs(shares[i], state); });
  });
  return at::cat(parts);
}

// NOLINTNEXTLINE(misc-no-recursion)
at::Tensor ModelStage::in_parts_that_fit(std::span<const Slice> slices, const Batch* whole) {
  const int64_t rows = rows_of(slices);
  at::Tensor result;
  const auto run_whole = [&] {
    models::State next = state_;
    result = whole != nullptr ? outputs(*whole, next) : outputs(Batch(slices, readout_, model_.device()), next);
    state_ = std::move(next);
  };
  if (slices.size() == 1 && !streams_) {
    run_whole();
    return result;
  }
  if (rows <= limit_.rows() && limit_.attempt(rows, run_whole)) return result;
  const std::array halves = slices[0].divided(slices[0].length() / 2);
  const std::span<const Slice> all = slices.size() == 1 ? halves : slices;
  const models::Tensors parts{in_parts_that_fit(all.first(all.size() / 2)),
                              in_parts_that_fit(all.subspan(all.size() / 2))};
  return slices.size() == 1 && !settings_.bin ? parts[0] + parts[1] : at::cat(parts);
}

void ModelStage::run_forks(std::span<const PrefixTree> forks, ForkOutputs& out) {  // NOLINT(misc-no-recursion)
  int64_t rows = 0;
  for (const PrefixTree& fork : forks) rows += fork.rows();
  if (rows <= limit_.rows() && limit_.attempt(rows, [&] { run_together(forks, out); })) return;
  if (forks.size() == 1) {
    run_in_turn(forks[0], out);
  } else {
    run_forks(forks.first(forks.size() / 2), out);
    run_forks(forks.subspan(forks.size() / 2), out);
  }
}

void ModelStage::run_together(std::span<const PrefixTree> forks, ForkOutputs& out) const {
  std::vector<Slice> prefixes, suffixes;
  for (const PrefixTree& fork : forks) {
    const int64_t slot = std::ssize(prefixes);
    if (fork.prefix) prefixes.emplace_back(*fork.prefix).carry.slot = slot;
    for (const Slice& suffix : fork.suffixes) suffixes.emplace_back(suffix).carry.slot = slot;
  }
  models::State state;
  const at::Tensor of_prefixes =
      prefixes.empty() ? at::Tensor() : outputs(Batch(prefixes, readout_, model_.device()), state);
  out.suffixes.push_back(outputs(Batch(suffixes, readout_, model_.device()), state));
  if (of_prefixes.defined()) out.prefixes.push_back(of_prefixes);
}

void ModelStage::run_in_turn(const PrefixTree& fork, ForkOutputs& out) {
  if (fork.prefix) out.prefixes.push_back(in_parts_that_fit({&*fork.prefix, 1}));
  const models::State at_fork = state_;
  for (const Slice& suffix : fork.suffixes) {
    state_ = at_fork;
    out.suffixes.push_back(in_parts_that_fit({&suffix, 1}));
  }
}

}  // namespace dnamamba::pipelines
