#include "kernels/cpu/paired_gemm.hpp"

#include <cstring>
#include <vector>

#include "kernels/cpu/paired_bands.hpp"

namespace dnamamba::kernels::cpu {
namespace {

// So many rows of x are rounded at once: a multiple of every unit's tile.
constexpr int64_t kBandRows = 96;

int64_t padded_k(const GemmShape& shape) { return ceil_div(shape.size_k, kSide) * kSide; }
// A group's pairs are followed by its columns' scales.
int64_t group_rows(const GemmShape& shape) { return padded_k(shape) / 2 + 1; }

// Rounds rows of either side.
class Rounder {
 public:
  explicit Rounder(const GemmShape& shape) : shape_(shape), padded_(shape.size_k % kSide == 0 ? 0 : padded_k(shape)) {}

  // Returns the row's scale.
  float operator()(const float* row, uint16_t* to) {
    if (!padded_.empty()) row = std::copy_n(row, shape_.size_k, padded_.data()) - shape_.size_k;
    return round_row(shape_.precision, row, padded_k(shape_), to);
  }

 private:
  GemmShape shape_;
  std::vector<float> padded_;
};

}  // namespace

std::optional<PairUnit> best_unit(Precision precision) {
  using enum PairUnit;
  for (const PairUnit unit : {amx_bf16, avx512_bf16, avx512_int16, avx2_int16, neon_int16}) {
    if (precision == (unit <= avx512_bf16 ? Precision::bf16 : Precision::int16) && has_unit(unit)) return unit;
  }
  return std::nullopt;
}

Precision default_precision() {
  if (has_unit(PairUnit::amx_bf16)) return Precision::bf16;
  // An instruction of NEON makes four products in either type, so int16 would save none there.
  return has_unit(PairUnit::avx2_int16) ? Precision::int16 : Precision::fp32;
}

int64_t paired_bytes(const GemmShape& shape) {
  return ceil_div(shape.columns, kSide) * group_rows(shape) * int64_t{sizeof(PairRow)};
}

void pack_pairs(const PackWeight& op) {
  std::memset(op.packed, 0, paired_bytes(op.shape));
  Rounder round(op.shape);
  std::vector<uint16_t> rounded(padded_k(op.shape));
  for (int64_t column = 0; column < op.shape.columns; ++column) {
    PairRow* group = static_cast<PairRow*>(op.packed) + column / kSide * group_rows(op.shape);
    const float scale = round(op.weight + column * op.shape.size_k, rounded.data());
    for (size_t k = 0; k < rounded.size(); ++k) group[k / 2].values[column % kSide][k % 2] = rounded[k];
    std::memcpy(group[rounded.size() / 2].values[column % kSide], &scale, sizeof(scale));
  }
}

void multiply_bands(void (*multiply)(BandTask), const Gemm& op, int64_t first_row, int64_t rows) {
  const int64_t size_k = padded_k(op.shape);
  // The buffer holds PairRows only for their alignment.
  thread_local std::vector<PairRow> memory;
  memory.resize(std::max<size_t>(memory.size(), kBandRows / kSide * size_k / 2));
  auto* band = reinterpret_cast<uint16_t*>(memory.data());
  std::array<float, kBandRows> scales{};
  Rounder round(op.shape);
  for (int64_t row = first_row; row < first_row + rows; row += kBandRows) {
    const int64_t count = std::min(kBandRows, first_row + rows - row);
    for (int64_t r = 0; r < count; ++r)
      scales[r] = round(static_cast<const float*>(op.x.data) + (row + r) * op.x.stride, band + r * size_k);
    for (int64_t column = 0; column < op.shape.columns; column += kSide) {
      multiply({band, scales.data(), count, size_k,
                static_cast<const PairRow*>(op.packed) + column / kSide * group_rows(op.shape),
                std::min(kSide, op.shape.columns - column),
                static_cast<float*>(op.out.data) + row * op.out.stride + column, op.out.stride, op.adds});
    }
  }
}

}  // namespace dnamamba::kernels::cpu
