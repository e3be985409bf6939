// The blocks that the Mamba papers compare with, and Mamba's own with a part changed.
#pragma once

namespace dnamamba::models::baselines {

// Lets configs name them. Only the first call does anything.
void register_all();

}  // namespace dnamamba::models::baselines
