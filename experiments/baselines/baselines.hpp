// The blocks that need libtorch: attention, those that the Mamba papers compare with, and Mamba's own with a part
// changed. experiments/options/needs_baselines.cpp must know each.
#pragma once

namespace dnamamba::models::baselines {

// Lets configs name them. Only the first call does anything.
void register_all();

}  // namespace dnamamba::models::baselines
