#include "pipelines/engine/model_stage.hpp"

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

}  // namespace

models::Array ModelStage::run(std::span<const Slice> slices, const std::vector<Batch>& shares) {
  return shares.size() == 1 ? in_parts_that_fit(slices, shares.data()) : side_by_side(shares, state_);
}

models::Array ModelStage::run_if_independent(std::span<const Slice> slices, const std::vector<Batch>& shares) {
  return shares.size() > 1 && !slices[0].carry.resumes ? side_by_side(shares, {}) : models::Array();
}

models::Array ModelStage::run(std::span<const PrefixTree> forks) {
  ForkOutputs out;
  run_forks(forks, out);
  out.prefixes.insert(out.prefixes.end(), out.suffixes.begin(), out.suffixes.end());
  return stacked(model_.arena, out.prefixes);
}

Batch ModelStage::batch_of(std::span<const Slice> slices) const {
  return {slices, readout_, model_.model, model_.arena};
}

models::Array ModelStage::outputs(const Batch& batch, models::State& state) const {
  using kernels::Picked;
  using models::HeadKind;
  const DeviceBatch in = batch.upload();
  const models::Array features = model_.features(in.ids, in.layout, state, settings_.layer);
  const auto pooled = [&](const models::Array& rows) {
    return settings_.bin ? masked_rows(model_.arena, rows, in.marks.mask) : masked_sum(in.layout, rows, in.marks.mask);
  };
  const auto of_tokens = [&](int64_t first, int64_t count, Picked picked) {
    return pooled(log_softmax(model_.arena, model_.apply(HeadKind::language, features, in.layout),
                              static_cast<int>(first), static_cast<int>(count), picked, in.targets));
  };

  switch (settings_.output) {
    case Output::log_likelihood:
      return of_tokens(io::kTokenA, io::kBaseCount, Picked::target);
    case Output::base_log_probabilities:
      return of_tokens(io::kTokenA, io::kBaseCount, Picked::all);
    case Output::answers:
      return of_tokens(0, model_.model.config.vocabulary_rows, Picked::target_and_match);
    case Output::hidden:
      return model_.apply(settings_.layer ? HeadKind::residual : HeadKind::hidden, pooled(features), in.layout);
    case Output::class_logits:
    case Output::base_logits:
      break;
  }
  return model_.apply(HeadKind::classes, features, in.layout, in.marks);
}

// Only a batch's first slice can resume, and one that goes on has a batch to itself.
models::Array ModelStage::side_by_side(const std::vector<Batch>& shares, const models::State& entering) {
  models::Arrays parts(shares.size());
  const bool fills_threads = std::ssize(shares) >= tbb::this_task_arena::max_concurrency();
  tbb::parallel_for(size_t{0}, shares.size(), [&](size_t i) {
    models::State state = entering;
    // Unless it is isolated, a thread that waits for its helpers could start on a whole other share.
    const auto run_share = [&] { parts[i] = outputs(shares[i], state); };
    fills_threads ? alone_.local().execute(run_share) : tbb::this_task_arena::isolate(run_share);
  });
  return stacked(model_.arena, parts);
}

// NOLINTNEXTLINE(misc-no-recursion)
models::Array ModelStage::in_parts_that_fit(std::span<const Slice> slices, const Batch* whole) {
  const int64_t rows = rows_of(slices);
  models::Array result;
  const auto run_whole = [&] {
    models::State next = state_;
    result = whole != nullptr ? outputs(*whole, next) : outputs(batch_of(slices), next);
    state_ = std::move(next);
  };
  if (slices.size() == 1 && !streams_) {
    run_whole();
    return result;
  }
  if (rows <= limit_.rows() && limit_.attempt(rows, run_whole)) return result;
  const std::array halves = slices[0].divided(slices[0].length() / 2);
  const std::span<const Slice> all = slices.size() == 1 ? halves : slices;
  const models::Arrays parts{in_parts_that_fit(all.first(all.size() / 2)),
                             in_parts_that_fit(all.subspan(all.size() / 2))};
  if (slices.size() > 1 || settings_.bin) return stacked(model_.arena, parts);
  copy_rows(model_.arena, parts[1], parts[0], /*adds=*/true);
  return parts[0];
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
  const models::Array of_prefixes = prefixes.empty() ? models::Array() : outputs(batch_of(prefixes), state);
  out.suffixes.push_back(outputs(batch_of(suffixes), state));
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
