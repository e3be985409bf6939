// The Mamba-1 selective scan over one sequence: L positions, E channels, N states, Δ of rank R.
#pragma once

#include "reference/matrix.hpp"

namespace dnamamba::reference {

struct ScanInputs {
  Matrix u, z;       // [L, E]
  Matrix r;          // [L, R]
  Matrix b, c;       // [L, N]
  Matrix dt_weight;  // [R, E]
  Matrix dt_bias;    // [1, E]
  Matrix a;          // [N, E]
  Matrix d;          // [1, E]
  Matrix state;      // [N, E]
};

struct ScanOutputs {
  Matrix y;      // [L, E]
  Matrix state;  // [N, E]
};

ScanOutputs selective_scan(const ScanInputs& in);

// The gradient of every input, given that of every output.
ScanInputs selective_scan_gradients(const ScanInputs& in, const ScanOutputs& d_out);

}  // namespace dnamamba::reference
