#include "models/autograd/derive.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>

#include "models/autograd/gemm.hpp"

namespace dnamamba::models {
namespace {

using TensorMaker = std::function<at::Tensor()>;

TensorMaker gatherer(const Derivation::Step& step, const TensorMaker& input, at::Device device) {
  std::vector<int64_t> indices = step.indices;
  const bool pads = std::ranges::count(indices, IndexMap::kZero) > 0;
  std::ranges::replace(indices, IndexMap::kZero, step.axis == 0 ? step.inputs[0].rows() : step.inputs[0].columns());
  return [input, pads, axis = step.axis, on_device = at::tensor(indices).to(device)] {
    const at::Tensor all = input();
    return (pads ? at::cat({all, at::zeros_like(all.narrow(axis, 0, 1))}, axis) : all).index_select(axis, on_device);
  };
}

// Constants and indices go to the device now, so that a CUDA graph can record the result.
TensorMaker compile(const Derivation& derivation, const TrainedParameters& parameters, at::Device device) {
  using Kind = Derivation::Kind;
  const Derivation::Step& step = derivation.step();
  const std::array shape{step.rows, step.columns};
  std::vector<TensorMaker> inputs;
  inputs.reserve(step.inputs.size());
  for (const Derivation& input : step.inputs) inputs.push_back(compile(input, parameters, device));

  switch (step.kind) {
    case Kind::parameter:
      return [shape, value = std::ranges::find(parameters, step.name, &TrainedParameter::name)->value] {
        return value.sizes() == shape ? value : value.view(shape);
      };
    case Kind::constant:
      return [values = at::tensor(step.values).view(shape).to(device)] { return values; };
    case Kind::reshape:
      return [inputs, shape] { return inputs[0]().reshape(shape); };
    case Kind::transpose:
      return [inputs] { return inputs[0]().t(); };
    case Kind::join:
      return [inputs, axis = step.axis] {
        Tensors parts;
        for (const TensorMaker& input : inputs) parts.push_back(input());
        return at::cat(parts, axis);
      };
    case Kind::gather:
      return gatherer(step, inputs[0], device);
    case Kind::scale_columns:
      return [inputs] { return inputs[0]() * inputs[1](); };
    case Kind::scale:
      return [inputs, factor = step.values[0]] { return inputs[0]() * factor; };
    case Kind::negative_exp:
      break;
  }
  return [inputs] { return inputs[0]().exp().neg(); };
}

}  // namespace

TrainedParameters trained(const Parameters& parameters) {
  TrainedParameters all;
  all.reserve(parameters.size());
  for (const Parameter& parameter : parameters)
    all.push_back(
        {parameter.name, as_tensor(parameter.values).view(parameter.shape).detach().requires_grad_(), parameter.role});
  return all;
}

WeightMaker::WeightMaker(const DerivedWeights& derived, const TrainedParameters& parameters, Device device) {
  for (const auto& [derivation, use] : derived) {
    makers_.push_back(compile(derivation, parameters, torch_device(device)));
    uses_.push_back(use);
  }
}

Tensors WeightMaker::tensors() const {
  Tensors all;
  all.reserve(makers_.size());
  for (const TensorMaker& make : makers_) all.push_back(make().contiguous());
  return all;
}

Weights WeightMaker::weights(const Tensors& tensors, Precision precision) const {
  Weights all;
  for (size_t id = 0; id < tensors.size(); ++id) {
    Weight& weight = all.emplace_back(Weight{as_array(tensors[id])});
    if (uses_[id] == Use::values) continue;
    weight.is_bf16_on_gpu = tensors[id].is_cuda() && precision_for(uses_[id], precision) == Precision::bf16;
    weight.multiply = [values = tensors[id].detach()](const Array& x, const Array& out, bool adds) {
      (adds ? gemm_add : gemm_into)(as_tensor(out), as_tensor(x), values.t());
    };
  }
  return all;
}

}  // namespace dnamamba::models
