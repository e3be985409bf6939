#pragma once

#include <c10/core/GradMode.h>

#include "models/model.hpp"

namespace dnamamba::test {

// With a width that is no multiple of any vector, and an embedding large enough to give sharp logits.
inline models::Model small_model(at::Device device, io::Json ssm = io::Json::object()) {
  models::Model model({.layers = 2, .width = 21, .ssm = std::move(ssm)}, models::fresh_weights(3), device);
  const c10::NoGradGuard outside_autograd;
  model.backbone_parameters().front().value.mul_(10);
  return model;
}

}  // namespace dnamamba::test
