// Weights as the kernels take them, on their device.
#pragma once

#include <functional>

#include "models/arrays/arena.hpp"
#include "models/weights/parameters.hpp"

namespace dnamamba::models {

struct Weight {
  Array values;                  // dense fp32
  bool is_bf16_on_gpu = false;   // as the fused projections take it
  kernels::PackedWeight packed;  // in inference; `multiply` holds its memory
  // For a GEMM's weight: out = x·valuesᵀ, or out += that.
  std::function<void(const Array& x, const Array& out, bool adds)> multiply;
  // For a fused block's in-projection: what that block's first call has made of its weights.
  mutable Array arranged;
};

// By WeightId.
using Weights = std::vector<Weight>;

constexpr Precision precision_for(Use use, Precision of_activations) {
  return use == Use::gemm ? of_activations : Precision::fp32;
}

// A CPU's inference rounds nothing but the operands of its GEMMs, which it does in the cache.
inline Precision inference_storage(Precision precision, Device device) {
  return device.is_cpu() ? Precision::fp32 : precision;
}

// For inference. The arena must outlive the result.
Weights prepare(const DerivedWeights& derived, const Parameters& parameters, Precision precision, Arena& arena);

}  // namespace dnamamba::models
