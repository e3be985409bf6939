#pragma once

#include "models/inputs/input_layer.hpp"

namespace dnamamba::models {

// ProjectedTables with a table for each of a base's copy hints. An absent copy adds nothing, so the backbone alone
// is the same model on a sequence without hints. Fresh tables are zero.
std::unique_ptr<InputLayer> make_copy_tables(WeightId embedding, int64_t residual_width, const ParameterScope& scope);

}  // namespace dnamamba::models
