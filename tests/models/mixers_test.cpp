// Each recurrent block against the reference's loop: its kernels, their padding, and the state between batches.
#include <ATen/ops/cat.h>
#include <ATen/ops/randn.h>
#include <c10/core/GradMode.h>

#include <numeric>

#include "tests/models/subject.hpp"

namespace dnamamba::test {
namespace {

class Mixers : public OnBackend {
 protected:
  // Small, so that what the block adds is not lost beside it.
  static at::Tensor random_residual(int64_t rows, int64_t width) { return random({rows, width}, 0.05); }

  static void check(int64_t width, const io::Json& ssm, const Case& test, Memory memory = {}) {
    SCOPED_TRACE(ssm.dump() + ", " + test.name);
    const Backend& backend = GetParam();
    const Subject subject(width, ssm, backend, memory);
    const int64_t rows = std::accumulate(test.lengths.begin(), test.lengths.end(), int64_t{0});
    const Tensors in = subject.inputs(random_residual(rows, width).requires_grad_());
    const at::Tensor added = run(subject, test, in[0], backend);
    const at::Tensor exact = subject.oracle(in, test.lengths);
    ASSERT_LT(relative_error(added, exact), backend.is_bf16() ? 2e-2 : 2e-5);

    {
      const c10::NoGradGuard inference;
      EXPECT_LT(relative_error(run(subject, test, in[0], backend), exact), backend.is_bf16() ? 2e-2 : 2e-5)
          << "without gradients";
    }

    // Each gradient against the reference's finite difference, half along itself and half at random.
    const at::Tensor weights = random(added.sizes());
    (added * weights).sum().backward();
    const auto loss = [&](const Tensors& inputs) {
      return (subject.oracle(inputs, test.lengths) * weights.cpu()).sum().item<double>();
    };
    const double at_start = loss(in), tolerance = backend.is_bf16() ? 5e-2 : 2e-4;
    const double noise = tolerance * 0.1 * added.norm().item<double>();
    for (size_t i = 0; i < in.size(); ++i) {
      const at::Tensor gradient = in[i].grad().to(at::kCPU, at::kDouble);
      const at::Tensor direction = (at::randn(gradient.sizes()) + gradient.sign()) / 2;
      Tensors moved = in;
      moved[i] = in[i].detach().cpu() + 1e-9 * direction;
      const double expected = (loss(moved) - at_start) / 1e-9;
      EXPECT_NEAR((gradient * direction).sum().item<double>(), expected,
                  tolerance * (2 * gradient.norm().item<double>() + std::abs(expected) / 8) + noise)
          << (i == 0 ? "the residual" : subject.parameters[i - 1].name);
    }
  }

  static void check_cases(int64_t width, const io::Json& ssm) {
    for (const Case& test : cases()) {
      if (test.carries_state || test.segment_sub_chunks > 0) check(width, ssm, test);
    }
  }

  static bool has_tuned_kernels() { return GetParam().device.is_cuda() && GetParam().is_bf16(); }

  // Sizes that have kernels of their own on a GPU.
  static void check_preset(const io::Json& ssm) {
    check(64, ssm, {.name = "packed", .lengths = {37, 1, 16, 18}});
    const Case split{.name = "split", .lengths = {130, 5}, .carries_state = true, .segment_sub_chunks = 2};
    check(64, ssm, split);
    check(64, ssm, split, {0, -6});
    // With no memory, a row can nearly cancel before Mamba-2's norm, so some draws of this case are beyond bf16.
    check(64, ssm, split, {7, 1});
    check(64, ssm, {.name = "chunks", .lengths = {290, 64, 65}, .carries_state = true, .segment_sub_chunks = 9},
          {0, -3});
    if (has_tuned_kernels())
      check(64, ssm, {.name = "many segments", .lengths = {450}, .carries_state = true, .segment_sub_chunks = 1},
            {0, -3});
  }

  // With a memory of some thousand positions, so that errors have time to gather.
  static void check_far_position(const io::Json& ssm) {
    constexpr int64_t kLength = int64_t{1} << 20U, kCycle = 4099, kKept = 64;
    const c10::NoGradGuard inference;
    const Backend& backend = GetParam();
    const int64_t width = has_tuned_kernels() ? 8 : 4;
    const Subject subject(width, ssm, backend, {-1, -2});
    const at::Tensor period = random_residual(kCycle, width);
    const at::Tensor residual = period.repeat({kLength / kCycle + 1, 1}).slice(0, 0, kLength);
    const at::Tensor expected = subject.oracle(subject.inputs(period), {kLength}, kKept);
    for (const Case& test :
         {Case{.name = "whole", .lengths = {kLength}},
          Case{.name = "in parts", .lengths = {kLength}, .carries_state = true, .segment_sub_chunks = 83}}) {
      EXPECT_LT(relative_error(run(subject, test, residual, backend).slice(0, -kKept), expected),
                backend.is_bf16() ? 2e-2 : 1e-4)
          << test.name;
    }
  }
};

io::Json mimo(int64_t states, int64_t head_size, int64_t rank, double rope_fraction = 0.5) {
  return mamba("Mamba3", states, head_size, {{"is_mimo", true}, {"mimo_rank", rank}, {"rope_fraction", rope_fraction}});
}

io::Json delta(int64_t heads, int64_t states, bool negative = true) {
  return {{"layer", "GatedDeltaNet"}, {"num_heads", heads}, {"head_dim", states}, {"allow_neg_eigval", negative}};
}

TEST_P(Mixers, Mamba2) { check_cases(7, mamba("Mamba2", 5, 7)); }
TEST_P(Mixers, Mamba3) { check_cases(7, mamba("Mamba3", 8, 7)); }
TEST_P(Mixers, Mimo) { check_cases(7, mimo(8, 7, 3)); }
TEST_P(Mixers, GatedDeltaNet) { check_cases(7, delta(2, 5)); }

TEST_P(Mixers, Baselines) {
  for (const io::Json& ssm :
       {io::Json{{"layer", "S4D"}}, {{"layer", "H3"}, {"d_state", 5}}, {{"layer", "Hyena"}, {"l_max", 30}}})
    check(7, ssm, {.name = "packed", .lengths = {37, 1, 16, 2, 16}});
  check(8, {{"layer", "Transformer"}, {"num_heads", 2}},
        {.name = "packed", .lengths = {37, 1, 16, 16}, .carries_state = true});
}

TEST_P(Mixers, Ablations) {
  const Case test{.name = "packed", .lengths = {37, 1, 18}, .carries_state = true};
  for (int fixed = 1; fixed < 8; ++fixed)
    check(
        7,
        {{"d_state", 3}, {"fixed_delta", fixed % 2 == 1}, {"fixed_B", fixed / 2 % 2 == 1}, {"fixed_C", fixed / 4 == 1}},
        test);
  for (const char* change : {"no_rotation", "no_trapezoid", "no_bias", "convolution"}) {
    check(7, mamba("Mamba3", 8, 7, {{change, true}}), test);
    check(64, mamba("Mamba3", 64, 64, {{change, true}}), test);
  }
}

TEST_P(Mixers, Mamba2Preset) { check_preset(mamba("Mamba2", 64, 32)); }
// At these widths the gradients of B and C come in three and four copies.
TEST_P(Mixers, Mamba2AtTheDefaultWidth) {
  for (const int64_t width : {96, 128})
    check(width, mamba("Mamba2", 64, 32), {.name = "packed", .lengths = {100, 5}, .carries_state = true});
}
TEST_P(Mixers, Mamba3Preset) { check_preset(mamba("Mamba3", 64, 64)); }
TEST_P(Mixers, MimoPreset) { check_preset(mimo(64, 64, 4)); }
TEST_P(Mixers, GatedDeltaNetPreset) { check_preset(delta(2, 32)); }

TEST_P(Mixers, SizesAtTheLimits) {
  const Case test{.name = "split", .lengths = {66, 3}, .carries_state = true, .segment_sub_chunks = 1};
  for (const io::Json& ssm :
       {mamba("Mamba2", 256, 18), mamba("Mamba2", 1, 1), mamba("Mamba3", 200, 9), mimo(256, 18, 2, 1.0), mimo(4, 6, 16),
        mimo(12, 18, 8), mimo(8, 9, 1), delta(1, 72, false), delta(17, 2)}) {
    check(9, ssm, test);
  }
}

// The GEMMs are the same on every instruction set, so one case of each rule serves.
class MixersOnEachTarget : public Mixers {};

TEST_P(MixersOnEachTarget, MatchTheReference) {
  for (const io::Json& ssm : {mamba("Mamba2", 20, 7), mimo(8, 7, 2), delta(2, 5)})
    check(7, ssm, {.name = "packed", .lengths = {37, 5}, .carries_state = true});
}

class FarPosition : public Mixers {
 protected:
  // The reference is slow, so a preset's heads come with the fewest channels, in a residual of width 8.
  static io::Json few_heads(io::Json ssm) {
    ssm["expand"] = 8;
    return ssm;
  }
};

TEST_P(FarPosition, Mamba1) { check_far_position({{"d_state", 4}}); }
TEST_P(FarPosition, Mamba2) {
  check_far_position(has_tuned_kernels() ? few_heads(mamba("Mamba2", 64, 32)) : mamba("Mamba2", 4, 8));
}
TEST_P(FarPosition, Mamba3) {
  check_far_position(has_tuned_kernels() ? few_heads(mamba("Mamba3", 64, 64)) : mamba("Mamba3", 4, 8));
}
TEST_P(FarPosition, Mimo) { check_far_position(has_tuned_kernels() ? few_heads(mimo(64, 64, 4)) : mimo(4, 8, 2, 1.0)); }
TEST_P(FarPosition, GatedDeltaNet) { check_far_position(delta(1, has_tuned_kernels() ? 32 : 4)); }

INSTANTIATE_TEST_SUITE_P(On, Mixers, testing::ValuesIn(devices()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(On, MixersOnEachTarget, testing::ValuesIn(all_backends()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(On, FarPosition, testing::Values(devices()[0], devices()[2], devices()[3]),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
