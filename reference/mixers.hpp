// Whole mixers, a position at a time, as their papers write them: from a checkpoint's weights, with nothing padded,
// reordered or chunked.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "reference/matrix.hpp"

namespace dnamamba::reference {

using Vector = std::vector<double>;
// By their names inside `mixer.`, with all axes but the last as rows. They must outlive the mixer.
using Weights = std::map<std::string, Matrix>;

// From one position's normed residual to what is added to the residual. It holds the state.
using Mixer = std::function<Vector(const Vector&)>;

// x/√(mean(x²) + 1e-5), times the weight.
Vector rms(Vector x, const Matrix& weight);

Mixer mamba1(const Weights& weights);
Mixer mamba2(const Weights& weights);
Mixer mamba3(const Weights& weights, bool rotation, bool trapezoid);
Mixer gated_deltanet(const Weights& weights, double most_beta);

}  // namespace dnamamba::reference
