#include "tests/support/tensors.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>
#include <c10/core/GradMode.h>
#include <hwy/targets.h>

#include <cmath>
#include <limits>

#include "experiments/baselines/baselines.hpp"
#include "io/sequence/bases.hpp"
#include "models/arrays/gpu.hpp"
#include "models/autograd/libtorch.hpp"

namespace dnamamba::test {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const bool kHasBaselines = (models::baselines::register_all(), true);

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Never freed, since CUDA may have ended by the time that statics do.
models::Arena& lasting_arena(models::ArenaMaker make, at::Device device) {
  static std::map<std::pair<models::ArenaMaker, bool>, models::Arena*> arenas;
  models::Arena*& arena = arenas[{make, device.is_cuda()}];
  if (arena == nullptr) arena = make({device.is_cuda() ? 0 : -1}).release();
  return *arena;
}

void add_precisions(std::vector<Backend>& backends, const std::string& name, at::Device device, int64_t target = 0) {
  backends.push_back({name + "_fp32", device, kernels::Precision::fp32, target});
  backends.push_back({name + "_bf16", device, kernels::Precision::bf16, target});
}

}  // namespace

pipelines::CommonOptions Backend::options() const { return {.device = device.str(), .precision = precision}; }

models::Arena& Backend::torch_arena() const { return lasting_arena(models::make_torch_arena, device); }

models::Arena& Backend::arena() const {
  return c10::GradMode::is_enabled() ? torch_arena() : lasting_arena(models::make_arena, device);
}

void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }

std::vector<Backend> devices() {
  std::vector<Backend> backends;
  add_precisions(backends, "cpu", at::kCPU);
  add_precisions(backends, "cuda", {at::kCUDA, 0});
  return backends;
}

std::vector<Backend> all_backends() {
  std::vector<Backend> backends;
  for (int64_t targets = HWY_TARGETS; targets != 0; targets &= targets - 1) {
    const int64_t target = targets & -targets;
    add_precisions(backends, hwy::TargetName(target), at::kCPU, target);
  }
  add_precisions(backends, "cuda", {at::kCUDA, 0});
  return backends;
}

void OnBackend::SetUp() {
  const Backend& backend = GetParam();
  if (backend.device.is_cuda()) {
    if (models::find_gpus().gpus.empty()) GTEST_SKIP() << "no GPU: " << models::find_gpus().why_none;
    backend.torch_arena().enter();
  }
  if (backend.simd_target != 0 && (hwy::SupportedTargets() & backend.simd_target) == 0) {
    GTEST_SKIP() << "this processor lacks " << hwy::TargetName(backend.simd_target);
  }
  hwy::SetSupportedTargetsForTest(backend.simd_target);
  models::give_threads_to_tbb();
  // Fills every new tensor with NaN, so that outputs and scratch left unwritten show.
  at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/true);
  at::globalContext().setDeterministicFillUninitializedMemory(true);
  at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(1);
}

void OnBackend::TearDown() { hwy::SetSupportedTargetsForTest(0); }

at::Tensor OnBackend::random(at::IntArrayRef shape, double scale) {
  return (at::randn(shape) * scale).to(GetParam().scalar_type()).to(GetParam().device, at::kFloat);
}

at::Tensor OnBackend::random_tokens(int64_t count) {
  return (random({count}).abs() * 100).to(at::kLong).remainder(5).add(io::kTokenA);
}

models::Weights OnBackend::prepared(const std::vector<std::pair<at::Tensor, models::Use>>& matrices) {
  models::DerivedWeights derived;
  for (const auto& [matrix, use] : matrices) {
    const at::Tensor values = matrix.cpu().contiguous();
    const float* first = values.data_ptr<float>();
    derive(derived, models::Derivation::constant(values.size(0), values.size(1), {first, first + values.numel()}), use);
  }
  return models::prepare(derived, {}, GetParam().precision, GetParam().arena());
}

Guarded::Guarded(const at::Tensor& like, int64_t margin)
    : whole_(like.new_full({like.size(0) + 2 * margin, like.size(1) + 2 * margin}, kNan)) {
  view = whole_.narrow(0, margin, like.size(0)).narrow(1, margin, like.size(1));
}

Guarded Guarded::copy_of(const at::Tensor& values, int64_t margin) {
  Guarded guarded(values, margin);
  guarded.view.copy_(values);
  return guarded;
}

void Guarded::expect_intact() const { EXPECT_EQ(whole_.isnan().sum().item<int64_t>(), whole_.numel() - view.numel()); }

reference::Matrix to_matrix(const at::Tensor& tensor) {
  const at::Tensor values = tensor.detach().to(at::kCPU, at::kDouble).reshape({-1, tensor.size(-1)}).contiguous();
  reference::Matrix matrix(values.size(0), values.size(1));
  std::copy_n(values.data_ptr<double>(), values.numel(), matrix.values.begin());
  return matrix;
}

at::Tensor to_tensor(const reference::Matrix& matrix) {
  return at::tensor(matrix.values, at::kDouble).view({matrix.rows, matrix.columns});
}

double relative_error(const at::Tensor& actual, const at::Tensor& expected) {
  const auto flat = [](const at::Tensor& tensor) { return tensor.detach().to(at::kCPU, at::kDouble).flatten(); };
  if (actual.numel() != expected.numel()) return std::numeric_limits<double>::infinity();
  const double error =
      (flat(actual) - flat(expected)).norm().item<double>() / (flat(expected).norm().item<double>() + 1e-12);
  return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
}

void Expected::add(const std::string& name, const reference::Matrix& part) {
  at::Tensor& result = results_[name];
  result = result.defined() ? result + to_tensor(part) : to_tensor(part);
}

void Expected::stack(const std::string& name, const reference::Matrix& part) {
  at::Tensor& result = results_[name];
  result = result.defined() ? at::cat({result, to_tensor(part)}) : to_tensor(part);
}

void Expected::check(const std::string& name, const at::Tensor& actual, double tolerance) const {
  ASSERT_EQ(actual.defined(), results_.contains(name)) << name;
  if (actual.defined()) {
    EXPECT_LT(relative_error(actual, results_.at(name)), tolerance) << name;
  }
}

}  // namespace dnamamba::test
