#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "models/autograd/tensors.hpp"
#include "models/weights/prepare.hpp"
#include "pipelines/core/options.hpp"
#include "reference/matrix.hpp"

namespace dnamamba::test {

using models::as_array;
using models::as_tensor;

struct Backend {
  std::string name;
  at::Device device;
  kernels::Precision precision;
  int64_t simd_target = 0;  // Highway's; 0 for the best

  [[nodiscard]] bool is_bf16() const { return precision == kernels::Precision::bf16; }
  [[nodiscard]] at::ScalarType scalar_type() const { return is_bf16() ? at::kBFloat16 : at::kFloat; }
  [[nodiscard]] models::Arena& torch_arena() const;
  // libtorch's while gradients are on, and otherwise inference's own.
  [[nodiscard]] models::Arena& arena() const;
  [[nodiscard]] pipelines::CommonOptions options() const;
};

void PrintTo(const Backend& backend, std::ostream* out);  // NOLINT(readability-identifier-naming)

// The CPU and the GPU, in both precisions.
std::vector<Backend> devices();
// The same, with every SIMD instruction set that was compiled.
std::vector<Backend> all_backends();

// Skips where the machine lacks the back end.
class OnBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Random values that the back end's precision holds exactly, as fp32 on its device.
  static at::Tensor random(at::IntArrayRef shape, double scale = 1);
  static at::Tensor activations(int64_t rows, int64_t columns) {
    return random({rows, columns}).to(GetParam().scalar_type());
  }
  // Of A, C, G, T and N.
  static at::Tensor random_tokens(int64_t count);

  // As inference prepares them, each for that use.
  static models::Weights prepared(const std::vector<std::pair<at::Tensor, models::Use>>& matrices);
};

// A strided view with NaN all round it, which shows stray reads in the result and stray writes here.
class Guarded {
 public:
  Guarded(const at::Tensor& like, int64_t margin);
  static Guarded copy_of(const at::Tensor& values, int64_t margin);
  void expect_intact() const;

  at::Tensor view;

 private:
  at::Tensor whole_;
};

// A vector becomes one row.
reference::Matrix to_matrix(const at::Tensor& tensor);
inline reference::Matrix to_matrix(const models::Array& array) { return to_matrix(as_tensor(array)); }
at::Tensor to_tensor(const reference::Matrix& matrix);

// ‖actual − expected‖/‖expected‖, or infinity where there is a NaN.
double relative_error(const at::Tensor& actual, const at::Tensor& expected);
inline double relative_error(const models::Array& actual, const at::Tensor& expected) {
  return relative_error(as_tensor(actual), expected);
}

// Holds one result for each name, adding up or stacking what the reference gives for each sequence.
class Expected {
 public:
  void add(const std::string& name, const reference::Matrix& part);
  void stack(const std::string& name, const reference::Matrix& part);
  void check(const std::string& name, const at::Tensor& actual, double tolerance) const;
  void check(const std::string& name, const models::Array& actual, double tolerance) const {
    check(name, as_tensor(actual), tolerance);
  }

 private:
  std::map<std::string, at::Tensor> results_;
};

}  // namespace dnamamba::test
