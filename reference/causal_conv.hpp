// The causal depthwise convolution and its SiLU over one sequence: L positions, E channels, K taps.
#pragma once

#include "reference/matrix.hpp"

namespace dnamamba::reference {

struct ConvInputs {
  Matrix x;           // [L, E]
  Matrix weight;      // [K, E]; the last tap meets the current position
  Matrix bias;        // [1, E]
  Matrix conv_state;  // [K - 1, E]: x just before the sequence
};

struct ConvOutputs {
  Matrix u;           // [L, E]
  Matrix conv_state;  // [K - 1, E]
};

ConvOutputs causal_conv(const ConvInputs& in);

// The gradient of every input, given that of every output.
ConvInputs causal_conv_gradients(const ConvInputs& in, const ConvOutputs& d_out);

}  // namespace dnamamba::reference
