#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <functional>
#include <string>
#include <vector>

namespace dnamamba::models {

// Fills an fp32 tensor on the CPU, so that a seed gives the same weights on every device.
using Initialiser = std::function<void(const at::Tensor&, const at::Generator&)>;

Initialiser constant(double value);
Initialiser uniform_within(double bound);
Initialiser normal(double deviation);

// Where weights come from: a file, or their initialisers.
using WeightSource = std::function<at::Tensor(const std::string& name, at::IntArrayRef shape, const Initialiser&)>;

WeightSource fresh_weights(int64_t seed);

enum class Role : uint8_t {
  matrix,  // takes weight decay, and may be stored in bf16
  exact,   // biases, norms and decay rates: neither
};

struct Parameter {
  std::string name;
  at::Tensor value;  // fp32
  Role role;
};

// Hands a module its parameters under their checkpoint names, and lists them.
struct ParameterScope {
  const WeightSource& source;
  at::Device device;
  std::vector<Parameter>& list;
  std::string prefix;
  // Changes full names. One that is then already listed gives that parameter again, which ties the two.
  std::function<std::string(std::string)> rename;

  [[nodiscard]] ParameterScope inside(const std::string& name) const {
    return {source, device, list, prefix + name + '.', rename};
  }
  [[nodiscard]] at::Tensor add(const std::string& name, at::IntArrayRef shape, Role role,
                               const Initialiser& fill) const;
};

}  // namespace dnamamba::models
