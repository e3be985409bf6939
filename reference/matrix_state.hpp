// The recurrences whose state is a matrix h [P, N] for each head, over one head of one sequence.
#pragma once

#include "reference/matrix.hpp"

namespace dnamamba::reference {

// Position t has rows t·R to t·R + R - 1 of q, k, v and y. The rank R is above 1 only for Mamba-3's MIMO.
struct HeadInputs {
  Matrix q, k;       // [L·R, N]
  Matrix v;          // [L·R, P]
  Matrix log_decay;  // [L, 1]
  Matrix state;      // [P, N]
};

struct HeadOutputs {
  Matrix y;      // [L·R, P]
  Matrix state;  // [P, N]
};

// Mamba-2's and Mamba-3's: h ← α·h + Σ_r v_r·k_rᵀ, then y_r = h·q_r.
HeadOutputs ssd(const HeadInputs& in);

// Gated DeltaNet's, with β [L, 1]: h ← α·h, then h ← h + β·(v − h·k)·kᵀ, then y = h·q.
HeadOutputs delta_rule(const HeadInputs& in, const Matrix& beta);

}  // namespace dnamamba::reference
