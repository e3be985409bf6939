// The papers' changes to a fresh model. experiments/baselines has the blocks that they lead to.
#pragma once

#include "pipelines/core/options.hpp"

namespace dnamamba::experiments {

// Mamba-1, in which only the listed ones of delta, b and c depend on the input. Commas separate them.
pipelines::ShapeOptions with_selective(pipelines::ShapeOptions shape, const std::string& parts);
// Mamba-3 without its rotation, trapezoid or bias.
pipelines::ShapeOptions without_part(pipelines::ShapeOptions shape, const std::string& part);
// Mamba-3 with Mamba-2's short convolution.
pipelines::ShapeOptions with_convolution(pipelines::ShapeOptions shape);
// Mamba-3 whose Δ starts at 1.
pipelines::ShapeOptions with_unit_steps(pipelines::ShapeOptions shape);
// So many symbols, in place of DNA.
pipelines::ShapeOptions with_alphabet(pipelines::ShapeOptions shape, int64_t symbols);

}  // namespace dnamamba::experiments
