#pragma once

#include <ATen/core/Tensor.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "pipelines/core/options.hpp"
#include "reference/matrix.hpp"

namespace dnamamba::test {

struct Backend {
  std::string name;
  at::Device device;
  at::ScalarType precision;
  int64_t simd_target = 0;  // Highway's; 0 for the best

  [[nodiscard]] bool is_bf16() const { return precision == at::kBFloat16; }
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
    return random({rows, columns}).to(GetParam().precision);
  }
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
at::Tensor to_tensor(const reference::Matrix& matrix);

// ‖actual − expected‖/‖expected‖, or infinity where there is a NaN.
double relative_error(const at::Tensor& actual, const at::Tensor& expected);

// Holds one result for each name, adding up or stacking what the reference gives for each sequence.
class Expected {
 public:
  void add(const std::string& name, const reference::Matrix& part);
  void stack(const std::string& name, const reference::Matrix& part);
  void check(const std::string& name, const at::Tensor& actual, double tolerance) const;

 private:
  std::map<std::string, at::Tensor> results_;
};

}  // namespace dnamamba::test
