// Derived weights under autograd.
#pragma once

#include <functional>

#include "models/autograd/tensors.hpp"
#include "models/weights/prepare.hpp"

namespace dnamamba::models {

struct TrainedParameter {
  std::string name;
  at::Tensor value;  // fp32
  Role role;
};

using TrainedParameters = std::vector<TrainedParameter>;

// Tensors that share the parameters' memory, and ask for gradients.
TrainedParameters trained(const Parameters& parameters);

// Makes a backbone's or a head's weights anew at each pass, from its parameters as they then are.
class WeightMaker {
 public:
  WeightMaker() = default;
  WeightMaker(const DerivedWeights& derived, const TrainedParameters& parameters, Device device);

  // By WeightId.
  [[nodiscard]] Tensors tensors() const;
  // Those as a forward pass takes them. Their GEMMs are those of models/autograd/gemm.hpp.
  [[nodiscard]] Weights weights(const Tensors& tensors, Precision precision) const;

 private:
  std::vector<std::function<at::Tensor()>> makers_;
  std::vector<Use> uses_;
};

}  // namespace dnamamba::models
