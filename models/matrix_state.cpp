#include "models/matrix_state.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_solve_triangular.h>

#include <limits>

namespace dnamamba::models {
namespace {

// Heads by chunk, with a chunk's positions and ranks along one axis of T = length·R.
//
// Both recurrences add some rows u to the state along k. Given u, and the state h before the chunk:
//   y = ((q·kᵀ) ∘ between)·u + from_start ∘ (q·hᵀ),    h ← whole·h + uᵀ·(k ∘ to_end)
struct ChunkedHeads {
  const Chunks& chunks;
  int64_t rank;
  at::Tensor q, k, v;     // [chunks, H, T, N or P]
  at::Tensor between;     // [chunks, H, T, T]: the decay from column to row, and 0 where the column comes later
  at::Tensor from_start;  // [chunks, H, T, 1]
  at::Tensor whole;       // [chunks, H, 1, 1]
  at::Tensor k_to_end;

  ChunkedHeads(const Heads& heads, const Chunks& batch)
      : chunks(batch), rank(heads.v.size(2)), q(by_head(heads.q)), k(by_head(heads.k)), v(by_head(heads.v)) {
    // In double precision, because decays come from differences of these sums.
    const at::Tensor sums = chunks.gather(heads.log_decay).to(at::kDouble).cumsum(1).transpose(1, 2);
    const at::Tensor so_far = sums.unsqueeze(3).expand({-1, -1, -1, rank}).flatten(2).unsqueeze(3);
    const at::Tensor total = so_far.slice(2, -1);
    const at::Tensor position = at::arange(so_far.size(2), so_far.options().dtype(at::kLong)).floor_divide(rank);
    const at::Tensor later = position.unsqueeze(0) > position.unsqueeze(1);
    between = (so_far - so_far.mT()).to(at::kFloat).masked_fill(later, -std::numeric_limits<float>::infinity()).exp();
    from_start = so_far.to(at::kFloat).exp();
    whole = total.to(at::kFloat).exp();
    k_to_end = k * (total - so_far).to(at::kFloat).exp();
  }

  [[nodiscard]] at::Tensor by_head(const at::Tensor& rows) const {
    return chunks.gather(rows.to(at::kFloat)).transpose(1, 2).flatten(2, 3);
  }

  [[nodiscard]] at::Tensor zero_state() const { return v.new_zeros({v.size(1), v.size(3), k.size(3)}); }

  [[nodiscard]] at::Tensor output(const at::Tensor& u, const at::Tensor& entries) const {
    const at::Tensor y = (q.matmul(k.mT()) * between).matmul(u) + from_start * q.matmul(entries.mT());
    return chunks.scatter(y.unflatten(2, {-1, rank}).transpose(1, 2));
  }
};

}  // namespace

at::Tensor ssd(const Heads& heads, const Chunks& chunks, at::Tensor& state) {
  const ChunkedHeads c(heads, chunks);
  const at::Tensor entries =
      chunks.carry(c.zero_state(), state, {c.whole, c.v.mT().matmul(c.k_to_end)},
                   [](const at::Tensor& h, const Tensors& round) { return round[1].addcmul(round[0], h); });
  return c.output(c.v, entries);
}

// Each u = β·(v − decayed state·k) depends on the chunk's earlier ones through a triangular system, whose
// solution is a part of its own less a part that is linear in the state before the chunk.
at::Tensor delta_rule(const Heads& heads, const at::Tensor& beta, const Chunks& chunks, at::Tensor& state) {
  const ChunkedHeads c(heads, chunks);
  const at::Tensor strength = c.by_head(beta.unsqueeze(2).unsqueeze(3));
  const Tensors solved = at::linalg_solve_triangular(strength * c.k.matmul(c.k.mT()) * c.between,
                                                     strength * at::cat({c.v, c.from_start * c.k}, 3),
                                                     /*upper=*/false, /*left=*/true, /*unitriangular=*/true)
                             .split_with_sizes({c.v.size(3), c.k.size(3)}, 3);
  const auto written = [](const at::Tensor& h, const Tensors& parts) { return parts[0] - parts[1].matmul(h.mT()); };
  const at::Tensor entries = chunks.carry(c.zero_state(), state, {solved[0], solved[1], c.whole, c.k_to_end},
                                          [&](const at::Tensor& h, const Tensors& round) {
                                            return written(h, round).mT().matmul(round[3]).addcmul(round[2], h);
                                          });
  return c.output(written(entries, solved), entries);
}

HeadSizes mamba_head_sizes(const Config& config) {
  const Settings settings = config.ssm_settings();
  const int64_t channels = config.width * settings.size("expand", 2, 1, kMostExpansion);
  const int64_t head_size = settings.size("headdim", 64, 1, channels);
  settings.require(channels % head_size == 0, "headdim must divide expand times d_model");
  return {channels / head_size, head_size, settings.size("d_state", 128, 1, kMostHeadStates)};
}

int64_t HeadSizes::bytes_per_row() const {
  const int64_t floats =
      rank * (16 * head_size + 12 * states) + 5 * rank * rank * kChunkRows + 5 * head_size * states / kChunkRows;
  return heads * floats * int64_t{sizeof(float)};
}

}  // namespace dnamamba::models
