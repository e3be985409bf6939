#pragma once

#include <string>

namespace dnamamba::experiments {

// Whether the model that `-m` names has blocks that only experiments/baselines registers, and so needs libtorch.
// A model that cannot be read does not: loading it says what is wrong.
bool needs_baselines(const std::string& model);

}  // namespace dnamamba::experiments
