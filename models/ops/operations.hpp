// The kernels on arrays. Shapes and maths are in the headers of kernels/.
#pragma once

#include "models/ops/layout.hpp"

namespace dnamamba::models {

struct Normed {
  Array values, scale;
  Type source_type = Type::fp32;
};

Normed normalise(Arena& arena, const Array& x, Precision precision, float epsilon = kernels::kNormEpsilon);
Normed normalise_in_place(Arena& arena, const Array& x);

struct Conv {
  Array x, parameters, conv_state_in;

  [[nodiscard]] kernels::ConvInputs inputs(const Layout& layout) const;
  // Writes u and returns the outgoing convolution states.
  [[nodiscard]] Array forward(const Layout& layout, const Array& u) const;
};

struct Scan {
  Array u, z, selection, dt_weight, dt_bias, a, d, state_in;

  struct Outputs {
    Array state_out, sub_chunk_states;
  };

  [[nodiscard]] kernels::ScanInputs inputs(const Layout& layout) const;
  // Writes y.
  [[nodiscard]] Outputs forward(const Layout& layout, const Array& y, bool keep_sub_chunk_states) const;
};

// The rest take and give fp32, and their tokens and masks are bytes, one for each row.

// The table must have a row for each token.
Array look_up(Arena& arena, const Array& table, const Array& tokens);
// For each sequence, the sum of its rows whose mask is set.
Array masked_sum(const Layout& layout, const Array& x, const Array& mask);
// Zeros where the mask is clear.
Array masked_rows(Arena& arena, const Array& x, const Array& mask);
// Over `count` tokens from the `first`.
Array log_softmax(Arena& arena, const Array& logits, int first, int count, kernels::Picked picked,
                  const Array& targets);

// A `from` of one row goes to every row.
void copy_rows(Arena& arena, const Array& from, const Array& to, bool adds = false);
// One above another.
Array stacked(Arena& arena, const Arrays& parts);
Array side_by_side(Arena& arena, const Array& left, const Array& right);

struct Mirroring {
  bool reverses_columns = false, adds = false;
  float factor = 1;
};

// Each sequence's rows in reverse order.
void mirror_rows(const Layout& layout, const Array& from, const Array& to, Mirroring how = {});
Array mirrored(const Layout& layout, const Array& x, bool reverses_columns = false);

}  // namespace dnamamba::models
