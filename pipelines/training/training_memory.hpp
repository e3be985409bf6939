#pragma once

#include "models/model.hpp"
#include "pipelines/core/runtime.hpp"

namespace dnamamba::pipelines {

// How many rows can be trained on at once in the runtime's memory. Fewer than a window's length means that it is
// recomputed in stretches, and 0 that even those do not fit.
int64_t trainable_rows(const models::Model& model, const Runtime& runtime, int64_t length);
// What a window needs at the least.
int64_t least_training_bytes(const models::Model& model, const Runtime& runtime, int64_t length);
// What micro-batches of so many rows take. It is an estimate, of the tensors alone.
int64_t training_bytes(const models::Model& model, const Runtime& runtime, int64_t length, int64_t rows);

}  // namespace dnamamba::pipelines
