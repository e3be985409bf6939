#include "models/autograd/backbone_backward.hpp"

#include <ATen/core/List.h>
#include <ATen/ops/arange.h>

#include "models/autograd/blocks_backward.hpp"
#include "models/autograd/gemm.hpp"
#include "models/inputs/kmer_tables.hpp"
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

// d_table[r] = Σ d_rows[t] over the codes of row t that name r, in their order.
void add_to_table_rows(const KmerTables::Table& table, const Array& codes, const at::Tensor& d_rows,
                       const at::Tensor& d_table) {
  if (codes.device.is_cuda()) {
    // This sorts, where `index_add_` would use float atomics.
    const c10::List<std::optional<at::Tensor>> rows(
        {std::optional(field_of(codes, table.row).flatten().to(at::kLong))});
    const at::Tensor counts = field_of(codes, KmerTables::kKnownBases).ge(table.length);
    d_table.index_put_(rows, (d_rows.unsqueeze(1) * counts.unsqueeze(2)).flatten(0, 1), /*accumulate=*/true);
    return;
  }
  const Array from = as_array(d_rows), to = as_array(d_table);
  for (int64_t i = 0; i < codes.size(); ++i) {
    const int32_t code = codes.as<int32_t>()[i];
    if (KmerTables::kKnownBases.of(code) < table.length) continue;
    const float* gradient = from.as<float>() + i / codes.columns * from.stride;
    float* sums = to.as<float>() + table.row.of(code) * to.stride;
    std::transform(gradient, gradient + to.columns, sums, sums, std::plus());
  }
}

void input_backward(const BackwardContext& context, const KmerTables::Kept& kept, const at::Tensor& d_residual) {
  const KmerTables& source = *kept.source;
  if (const auto& embedding = source.embedding())
    add_to_token_rows(context, embedding->weight, field_of(kept.codes, embedding->row), d_residual);
  context.add(source.projection(), sum_over_rows(d_residual, as_tensor(kept.rows)));
  const Tensors d_rows = gemm(d_residual, context.weight(source.projection())).chunk(std::ssize(source.tables()), 1);
  for (size_t i = 0; i < d_rows.size(); ++i) {
    const KmerTables::Table& table = source.tables()[i];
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
    for (int64_t i = blocks - 1; i >= 0; --i) {
      d_residual = block_backward(context, std::exchange(own.blocks[i], {}), d_residual, d_state[i]);
      if (backbone.flips_before(i)) d_residual = mirrored(layout, d_residual, /*reverses_columns=*/true);
    }
    if (strand == 1) d_residual = mirrored(layout, d_residual);
    visit_saved<TokenTable::Kept, KmerTables::Kept>(
        own.input, [&](const auto& input) { input_backward(context, input, d_residual); });
  }
}

}  // namespace dnamamba::models
