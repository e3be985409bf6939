#include "pipelines/training/training_memory.hpp"

#include <algorithm>

namespace dnamamba::pipelines {
namespace {

// Shorter stretches would spend their time on launches, and their memory on states.
constexpr int64_t kFewestStretchRows = 8192;

// The parameters, their gradients, two moments, and the weights derived from them with their gradients.
int64_t fixed_bytes(const models::Model& model) { return 7 * model.parameter_count() * int64_t{sizeof(float)}; }

// Bytes for each row. Stretches are recomputed after the loss, when only the features and their gradient are left.
struct Recomputed {
  int64_t of_window, of_stretch;

  Recomputed(const models::Model& model, int64_t per_row)
      : of_window(2 * model.config.width * int64_t{sizeof(float)}),
        of_stretch(per_row - model.backbone().loss_bytes_per_row() + of_window) {}
};

}  // namespace

int64_t least_training_bytes(const models::Model& model, const Runtime& runtime, int64_t length) {
  const int64_t whole = training_bytes(model, runtime, length, kernels::padded_to_tiles(length));
  if (!model.backbone().streams()) return whole;
  return std::min(whole, training_bytes(model, runtime, length, kFewestStretchRows));
}

int64_t trainable_rows(const models::Model& model, const Runtime& runtime, int64_t length) {
  const int64_t budget = runtime.memory_budget(), room = budget - fixed_bytes(model);
  if (budget < least_training_bytes(model, runtime, length)) return 0;
  const int64_t per_row = model.backbone().training_bytes_per_row(runtime.arena(), runtime.precision());
  if (room / per_row >= kernels::padded_to_tiles(length)) return room / per_row;
  const Recomputed bytes(model, per_row);
  return std::min(length - 1, (room - length * bytes.of_window) / bytes.of_stretch);
}

int64_t training_bytes(const models::Model& model, const Runtime& runtime, int64_t length, int64_t rows) {
  const int64_t per_row = model.backbone().training_bytes_per_row(runtime.arena(), runtime.precision());
  if (rows >= length) return fixed_bytes(model) + rows * per_row;
  const Recomputed bytes(model, per_row);
  return fixed_bytes(model) +
         std::max(length * model.backbone().loss_bytes_per_row(), length * bytes.of_window + rows * bytes.of_stretch);
}

}  // namespace dnamamba::pipelines
