#pragma once

#include "models/model.hpp"
#include "pipelines/core/runtime.hpp"
#include "pipelines/datasets/read_simulator.hpp"

namespace dnamamba::pipelines {

// Fits the card's calibrations on about `bases` of held-out reads, classified as `classify` would.
void calibrate(models::Model& model, const Runtime& runtime, const ReadSimulator& held_out, int64_t bases);

}  // namespace dnamamba::pipelines
