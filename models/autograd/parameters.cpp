#include "models/autograd/parameters.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>

namespace dnamamba::models {

Initialiser constant(double value) {
  return [=](const at::Tensor& tensor, const at::Generator&) { tensor.fill_(value); };
}

Initialiser uniform_within(double bound) {
  return [=](const at::Tensor& tensor, const at::Generator& random) { tensor.uniform_(-bound, bound, random); };
}

Initialiser normal(double deviation) {
  return [=](const at::Tensor& tensor, const at::Generator& random) { tensor.normal_(0, deviation, random); };
}

WeightSource fresh_weights(int64_t seed) {
  return [random = at::detail::createCPUGenerator(seed)](const std::string&, at::IntArrayRef shape,
                                                         const Initialiser& fill) {
    at::Tensor tensor = at::empty(shape);
    fill(tensor, random);
    return tensor;
  };
}

at::Tensor ParameterScope::add(const std::string& name, at::IntArrayRef shape, Role role,
                               const Initialiser& fill) const {
  const std::string full_name = rename ? rename(prefix + name) : prefix + name;
  for (const Parameter& listed : list) {
    if (listed.name == full_name) return listed.value;
  }
  list.push_back({full_name, source(full_name, shape, fill).to(device).requires_grad_(), role});
  return list.back().value;
}

}  // namespace dnamamba::models
