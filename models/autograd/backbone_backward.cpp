#include "models/autograd/backbone_backward.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/searchsorted.h>

#include "models/autograd/blocks_backward.hpp"
#include "models/autograd/gemm.hpp"
#include "models/inputs/projected_tables.hpp"
#include "models/inputs/token_table.hpp"

namespace dnamamba::models {
namespace {

// A GEMM with a one-hot matrix, because libtorch's own gradient uses float atomics.
void add_to_token_rows(const BackwardContext& context, WeightId table, const at::Tensor& tokens,
                       const at::Tensor& d_rows) {
  const at::Tensor one_hot = tokens.eq(at::arange(context.weights[table].values.rows, tokens.options())).to(at::kFloat);
  context.add(table, sum_over_rows(one_hot, d_rows));
}

void input_backward(const BackwardContext& context, const TokenTable::Kept& kept, const at::Tensor& d_residual) {
  add_to_token_rows(context, kept.table, as_tensor(kept.tokens), d_residual);
}

at::Tensor field_of(const Array& codes, kernels::BitField bits) {
  return as_tensor(codes).bitwise_right_shift(bits.shift).bitwise_and(bits.mask);
}

// Each table row's sum is a difference of two prefix sums over the codes, sorted by row. They are in fixed point, which
// is exact in any order. libtorch's ways use float atomics, or add a row's terms one at a time.
at::Tensor sum_by_table_row(const at::Tensor& table_rows, const at::Tensor& d_rows, int64_t table_size) {
  const int64_t count = table_rows.numel(), width = d_rows.size(1);
  const auto [sorted, order] = table_rows.flatten().sort();
  const at::Tensor unit =
      d_rows.abs().max().to(at::kDouble).clamp_min(1e-30) * (static_cast<double>(count * width) * 0x1p-62);
  const at::Tensor terms =
      (d_rows.t().to(at::kDouble) / unit).to(at::kLong).index_select(1, order.div(table_rows.size(1), "floor"));
  const at::Tensor sums = at::constant_pad_nd(terms.flatten().cumsum(0), {1, 0});
  const at::Tensor starts = at::searchsorted(sorted, at::arange(table_size + 1, sorted.options()));
  return sums.take(starts + count * at::arange(width, order.options()).unsqueeze(1)).diff().t().to(at::kDouble) * unit;
}

// d_table[r] = Σ d_rows[t] over the codes of row t that name r.
void add_to_table_rows(const ProjectedTables::Table& table, const Array& codes, const at::Tensor& d_rows,
                       const at::Tensor& d_table) {
  if (codes.device.is_cuda()) {
    const at::Tensor unknown = field_of(codes, ProjectedTables::kKnownBases).lt(table.length);
    d_table.add_(
        sum_by_table_row(field_of(codes, table.row).masked_fill(unknown, d_table.size(0)), d_rows, d_table.size(0)));
    return;
  }
  const Array from = as_array(d_rows), to = as_array(d_table);
  for (int64_t i = 0; i < codes.size(); ++i) {
    const int32_t code = codes.as<int32_t>()[i];
    if (ProjectedTables::kKnownBases.of(code) < table.length) continue;
    const float* gradient = from.as<float>() + i / codes.columns * from.stride;
    float* sums = to.as<float>() + table.row.of(code) * to.stride;
    std::transform(gradient, gradient + to.columns, sums, sums, std::plus());
  }
}

void input_backward(const BackwardContext& context, const ProjectedTables::Kept& kept, const at::Tensor& d_residual) {
  const ProjectedTables& source = *kept.source;
  if (const auto embedding = source.embedding())
    add_to_token_rows(context, *embedding, field_of(kept.codes, ProjectedTables::kToken), d_residual);
  context.add(source.projection(), sum_over_rows(d_residual, as_tensor(kept.rows)));
  const Tensors d_rows = gemm(d_residual, context.weight(source.projection())).chunk(std::ssize(source.tables()), 1);
  for (size_t i = 0; i < d_rows.size(); ++i) {
    const ProjectedTables::Table& table = source.tables()[i];
    // Tables that every code indexes are small, so a one-hot GEMM is faster than sorting.
    if (table.length == 0 && kept.codes.device.is_cuda()) {
      add_to_token_rows(context, table.weight, field_of(kept.codes, table.row), d_rows[i].contiguous());
      continue;
    }
    const at::Tensor d_table = d_residual.new_zeros(context.weight(table.weight).sizes());
    add_to_table_rows(table, kept.codes, d_rows[i], d_table);
    context.add(table.weight, d_table);
  }
}

}  // namespace

void backbone_backward(const BackwardContext& context, const Backbone& backbone, std::vector<Backbone::Kept> kept,
                       const at::Tensor& d_features, TensorState& d_state) {
  const Layout& layout = context.layout;
  const int64_t blocks = std::ssize(kept[0].blocks);
  Tensors d_strands = d_features.contiguous().chunk(std::ssize(kept), 1);
  if (kept.size() == 2) {
    d_strands = {d_strands[0].contiguous(), mirrored(layout, d_strands[1])};
    if (backbone.swaps_strands(blocks)) std::swap(d_strands[0], d_strands[1]);
  }

  for (size_t strand = 0; strand < kept.size(); ++strand) {
    Backbone::Kept& own = kept[strand];
    at::Tensor d_residual = std::move(d_strands[strand]);
    if (own.normed.values.defined()) d_residual = backward(layout.arena(), std::exchange(own.normed, {}), d_residual);
    if (backbone.turns_before(blocks, blocks)) d_residual = mirrored(layout, d_residual);
    for (int64_t i = blocks - 1; i >= 0; --i) {
      d_residual = block_backward(context, std::exchange(own.blocks[i], {}), d_residual, d_state[i]);
      if (backbone.turns_before(i, blocks)) d_residual = mirrored(layout, d_residual);
      if (backbone.flips_before(i)) d_residual = mirrored(layout, d_residual, /*reverses_columns=*/true);
    }
    if (strand == 1) d_residual = mirrored(layout, d_residual);
    visit_saved<TokenTable::Kept, ProjectedTables::Kept>(
        own.input, [&](const auto& input) { input_backward(context, input, d_residual); });
  }
}

}  // namespace dnamamba::models
