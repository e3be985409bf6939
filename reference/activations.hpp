#pragma once

#include <cmath>

namespace dnamamba::reference {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double silu(double x) { return x * sigmoid(x); }
inline double silu_gradient(double x) { return sigmoid(x) * (1 + x * (1 - sigmoid(x))); }
inline double softplus(double x) { return x > 20 ? x : std::log1p(std::exp(x)); }

}  // namespace dnamamba::reference
