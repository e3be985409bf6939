// Mamba's heads share q, k and θ. Each head writes gradients of its own, and these tasks add them up.
#pragma once

#include "kernels/ssd/mamba_rule.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

// to [rows, width] = the sum of from [rows, H, width]. A task takes 16 rows of up to four fragments.
template <class T>
struct SumHeads {
  static constexpr Home kHome{Home::kSharedMemory, 32};
  static constexpr int kFragments = 4;

  Rows from, to;
  int64_t rows;
  int heads, fragments;

  [[nodiscard]] DNAMAMBA_SHARED int64_t groups() const { return ceil_div(fragments, kFragments); }
  [[nodiscard]] int64_t tasks() const { return ceil_div(rows, kTile) * groups(); }

  DNAMAMBA_INLINE void operator()(int64_t task, const Scratch& /*unused*/) const {
    const RowIndex row = row_index() + static_cast<int>(task / groups() * kTile);
    const int first = static_cast<int>(task % groups()) * kFragments;
    const auto view = [&](const Rows& array, int i) {
      return View<T>{static_cast<T*>(array.data),
                     static_cast<int>(array.stride),
                     where(row < (first + i < fragments ? static_cast<int>(rows) : 0), row, -1),
                     {}};
    };
    MmaFragment sums[kFragments] = {};
    const Count<kFragments> group{};
    for (int head = 0; head < heads; ++head) {
      group.each([&](int i) { sums[i] += load(view(from, i), head * fragments + first + i); });
    }
    group.each([&](int i) { store(view(to, i), first + i, sums[i]); });
  }
};

// Sums the heads' gradients of Mamba-3's q or k, and takes them back through the biases and the norm. A task takes
// every `runs`-th sub-chunk of the batch's rows, and leaves its own copy of the parameters' gradients.
template <class S>
struct KeysBackward {
  static constexpr Home kHome = S::if_tuned({Home::kSharedMemory, 12});

  SsdInputs in;
  S shape;
  SsdRows by_head, d_rows;
  float* d_parameters;
  int64_t runs;

  DNAMAMBA_INLINE void operator()(int64_t task, const Scratch& d_biases) const {
    const Side side = task % 2 == 0 ? kQuerySide : kKeySide;
    const int width = shape.states * kTile;
    MmaFragment d_weight[S::kMostStates];
    shape.states.each([&](int n) { d_weight[n] = MmaFragment{}; });
    for (int i = 0; i < in.sizes.heads * shape.states; ++i) d_biases.put(i, MmaFragment{});

    for (int64_t row = task / 2 * shape.positions(); row < in.packing.rows; row += runs * shape.positions()) {
      backward({in, shape, {}, static_cast<int>(row), static_cast<int>(in.packing.rows - row)}, side, d_biases,
               d_weight);
    }

    float* own = d_parameters + task / 2 * 2 * key_parameter_offset(in.sizes, kKeySide, 0);
    shape.states.each(
        [&](int n) { shape.store_per_rank(own + key_parameter_offset(in.sizes, side, 0), width, n, d_weight[n]); });
    for (int i = 0; i < in.sizes.heads * shape.states; ++i) {
      shape.store_per_rank(own + key_parameter_offset(in.sizes, side, 1 + i / shape.states), width, i % shape.states,
                           d_biases.get(i));
    }
  }

 private:
  DNAMAMBA_INLINE void backward(const HeadSubChunk<S>& sub_chunk, Side side, const Scratch& d_biases,
                                MmaFragment (&d_weight)[S::kMostStates]) const {
    const int width = shape.states * kTile;
    MmaFragment sum[S::kMostStates], x[S::kMostStates];
    Fetched<typename S::T> keys[S::kMostStates];
    fetch_keys(sub_chunk, side, keys);
    shape.states.each([&](int n) { sum[n] = MmaFragment{}; });
    for (int head = 0; head < in.sizes.heads; ++head) {
      const auto from = sub_chunk.view(side == kQuerySide ? by_head.q : by_head.k, head * shape.rank * width, width);
      shape.states.each([&](int n) { x[n] = load(from, n); });
      shape.states.each([&](int n) {
        sum[n] += x[n];
        d_biases.put(shape.place(head, n), d_biases.get(shape.place(head, n)) + x[n]);
      });
    }

    const PerRow scale = unpack_keys(sub_chunk, keys, x);
    const float* weight = in.parameters.keys + key_parameter_offset(in.sizes, side, 0);
    MmaFragment products{};
    shape.states.each([&](int n) {
      x[n] = x[n] * scale;
      d_weight[n] = multiply_add(sum[n], x[n], d_weight[n]);
      sum[n] = sum[n] * load_row(weight, n);
      products = multiply_add(sum[n], x[n], products);
    });
    const PerRow along = row_sums(products) * (1 / static_cast<float>(in.sizes.unpadded_states));
    const auto to = sub_chunk.keys(side == kQuerySide ? d_rows.q : d_rows.k);
    shape.states.each([&](int n) { store(to, n, (sum[n] - x[n] * along) * scale); });
  }
};

template <class S>
void sum_shared_gradients(const SsdBackward& op, const SsdRows& by_head, int copies, const Launch& launch) {
  const SsdInputs& in = op.in;
  const auto sum = [&](const Rows& from, const Rows& to, int width) {
    const SumHeads<typename S::T> task{from, to, in.packing.rows, copies, width / kTile};
    run_tasks(task, task.tasks(), 0, launch);
  };
  if constexpr (S::kRule == Rule::mamba2) {
    sum(by_head.q, op.d_rows.q, in.sizes.states);
    sum(by_head.k, op.d_rows.k, in.sizes.states);
  } else if constexpr (S::kRule == Rule::mamba3) {
    sum(by_head.turns, op.d_rows.turns, in.sizes.angles);
    constexpr int64_t kMostRuns = 792, kLeastRunRows = 128;  // two tasks a run fill an H100 once
    const int64_t runs = std::min(kMostRuns, ceil_div(in.packing.rows, kLeastRunRows));
    const int64_t size = int64_t{2} * (1 + in.sizes.heads) * in.sizes.key_width();
    float* parts = launch.scratch(runs * size);
    run_tasks(KeysBackward<S>{in, S::of(in), by_head, op.d_rows, parts, runs}, 2 * runs,
              in.sizes.heads * in.sizes.states / kTile, launch);
    sum_rows(parts, runs, size, op.d_parameters.keys, launch);
  }
}

// Gives `pass` an operation with room for that many copies of the shared rows' gradients, and for each segment's own
// gradients of the parameters. Then it adds them up.
template <class S>
void run_in_parts(const SsdBackward& op, int copies, const Launch& launch, const auto& pass) {
  const SsdInputs& in = op.in;
  const SsdSizes& sizes = in.sizes;
  const int64_t segments = in.packing.segments;
  SsdBackward in_parts = op;
  if (S::kRule != Rule::delta && !op.leaves_key_copies) {
    const auto for_each_copy = [&](int64_t width) {
      return Rows{launch.scratch(in.packing.rows * copies * width * sizeof(typename S::T) / sizeof(float)),
                  copies * width};
    };
    in_parts.d_rows.q = for_each_copy(sizes.key_width());
    in_parts.d_rows.k = for_each_copy(sizes.key_width());
    in_parts.d_rows.turns = for_each_copy(sizes.angles);
  }
  const int64_t per_head = int64_t{kPerHeadRows} * sizes.heads;
  const int64_t mimo = in.parameters.mimo != nullptr ? int64_t{kMimoWeights} * sizes.rank * sizes.channels() : 0;
  in_parts.d_parameters = {launch.scratch(segments * per_head), nullptr, launch.scratch(segments * mimo)};
  pass(in_parts);
  sum_rows(in_parts.d_parameters.per_head, segments, per_head, op.d_parameters.per_head, launch);
  if (mimo > 0) sum_rows(in_parts.d_parameters.mimo, segments, mimo, op.d_parameters.mimo, launch);
  if (!op.leaves_key_copies) sum_shared_gradients<S>(op, in_parts.d_rows, copies, launch);
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
