// The kernels that run a whole block, against the reference's loop and against the separate kernels.
#include <c10/core/GradMode.h>
#include <tbb/task_arena.h>

#include <numeric>

#include "tests/models/subject.hpp"

namespace dnamamba::test {
namespace {

class FusedBlock : public OnBackend {
 protected:
  static at::Tensor residual_for(const Case& test, int64_t width) {
    return random({std::accumulate(test.lengths.begin(), test.lengths.end(), int64_t{0}), width}, 0.05);
  }

  // A few wrong rows would be lost in the error of all.
  static double worst_row(const at::Tensor& actual, const at::Tensor& expected) {
    const at::Tensor wanted = expected.detach().cpu(), norms = wanted.norm(2, 1);
    return ((actual.detach().cpu() - wanted).norm(2, 1) / (norms + norms.mean())).max().item<double>();
  }

  static void expect_close(const at::Tensor& actual, const at::Tensor& expected, double in_each_row = 5e-2) {
    EXPECT_LT(relative_error(actual, expected), 2e-2);
    EXPECT_LT(worst_row(actual, expected), in_each_row);
  }

  static void check(int64_t width, const io::Json& ssm) {
    const c10::NoGradGuard inference;
    const Backend& backend = GetParam();
    for (const Memory memory : {Memory{}, Memory{-1, -5}, Memory{7, 1}}) {
      SCOPED_TRACE("width " + std::to_string(width) + ", step " + std::to_string(memory.step));
      const Subject subject(width, ssm, backend, memory);
      ASSERT_TRUE(subject.is_fused()) << "this block is not fused";
      for (const Case& test :
           {Case{.name = "one", .lengths = {150}},
            Case{.name = "edges", .lengths = {15, 16, 17, 1, 2, 3, 4, 5, 7, 48, 64, 65, 192}, .carries_state = true}}) {
        SCOPED_TRACE(test.name);
        const at::Tensor residual = residual_for(test, width);
        expect_close(run(subject, test, residual, backend), subject.oracle(subject.inputs(residual), test.lengths));
      }
      // Too long for the reference, so against the separate kernels in fp32.
      for (const Case& test : {Case{.name = "cut", .lengths = {20, 70001, 33, 9000, 2049}, .carries_state = true},
                               Case{.name = "reads", .lengths = std::vector<int64_t>(900, 151)}}) {
        SCOPED_TRACE(test.name);
        const at::Tensor residual = residual_for(test, width), added = run(subject, test, residual, backend);
        EXPECT_TRUE(added.equal(run(subject, test, residual, backend)));
        // Among so many rows some nearly cancel, and Mamba-2's norm magnifies their rounding on either path.
        const c10::AutoGradMode separate(true);
        const at::Tensor exact = run(subject, test, residual, devices()[2]).detach();
        expect_close(added, exact, 3 * worst_row(run(subject, test, residual, backend), exact));
      }
    }
  }
};

TEST_P(FusedBlock, Mamba1) {
  for (const int64_t width : {64, 128, 256}) check(width, io::Json::object());
}

TEST_P(FusedBlock, Mamba2) {
  for (const int64_t width : {64, 128, 256}) check(width, mamba("Mamba2", 64, 32));
}

TEST_P(FusedBlock, Mamba3) {
  for (const int64_t width : {64, 128}) check(width, mamba("Mamba3", 64, 64));
}

// Recomputation and generation pass states from the one path to the other.
TEST_P(FusedBlock, SharesItsStateWithTheSeparateKernels) {
  const Backend& backend = GetParam();
  for (const io::Json& ssm : {io::Json::object(), mamba("Mamba2", 64, 32), mamba("Mamba3", 64, 64)}) {
    SCOPED_TRACE(ssm.dump());
    const Subject subject(64, ssm, backend, {0, -3});
    const at::Tensor residual = random({111, 64}, 0.05), mixed = residual.clone();
    Tensors state;
    for (int64_t part = 0; part < 3; ++part) {
      const kernels::Sequence sequence{37, part > 0 ? 0 : kNoState, 0};
      const c10::AutoGradMode separate(part == 1);
      const at::Tensor rows = mixed.narrow(0, 37 * part, 37);
      rows.copy_(
          subject.forward(rows, {{&sequence, 1}, backend.arena(), kernels::ScanLoad{128, 12}}, backend.precision, state)
              .detach());
    }
    expect_close(mixed - residual, subject.oracle(subject.inputs(residual), {111}));
  }
}

TEST_P(FusedBlock, GivesAReadTheSameBitsBesideAnyNeighbours) {
  const c10::NoGradGuard inference;
  for (const io::Json& ssm : {io::Json::object(), mamba("Mamba2", 64, 32), mamba("Mamba3", 64, 64)}) {
    const Subject subject(128, ssm, GetParam());
    const Case crowd{.lengths = std::vector<int64_t>(700, 131)};
    const at::Tensor read = random({131, 128}, 0.05), alone = run(subject, {.lengths = {131}}, read, GetParam());
    EXPECT_TRUE(run(subject, crowd, read.repeat({700, 1}), GetParam()).equal(alone.repeat({700, 1}))) << ssm.dump();
  }
}

INSTANTIATE_TEST_SUITE_P(On, FusedBlock, testing::Values(devices()[3]), testing::PrintToStringParamName());

using FusedOnCpu = OnBackend;

// One long sequence is fused with one thread, and not with two.
TEST_P(FusedOnCpu, MatchesTheReferenceAndTheSeparateKernelsToTheBit) {
  const c10::NoGradGuard inference;
  const Case test{.lengths = {1, 2, 3, 15, 16, 17, 95, 96, 97, 450}, .carries_state = true};
  for (const auto& [width, ssm] :
       {std::pair(64, mamba("Mamba2", 64, 32)), {20, mamba("Mamba2", 24, 10, {{"d_conv", 3}})}}) {
    for (const Memory memory : {Memory{}, Memory{-1, -5}, Memory{7, 1}}) {
      Backend backend = GetParam();
      const Subject subject(width, ssm, backend, memory);
      const at::Tensor residual = random({792, width}, 0.05),
                       expected = subject.oracle(subject.inputs(residual), test.lengths);
      using kernels::Precision;
      for (const auto& [precision, most] :
           {std::pair(Precision::fp32, 1e-5), {Precision::int16, 1e-3}, {Precision::bf16, 2e-2}}) {
        backend.precision = precision;
        const auto with = [&](int threads) {
          return tbb::task_arena(threads).execute([&] {
            const c10::NoGradGuard on_any_thread;
            return run(subject, test, residual, backend);
          });
        };
        const at::Tensor fused = with(1);
        EXPECT_LT(relative_error(fused, expected), most);
        EXPECT_TRUE(fused.equal(with(2)));
      }
    }
  }
}

std::vector<Backend> instruction_sets() {
  std::vector<Backend> backends = all_backends();
  std::erase_if(backends, [](const Backend& backend) { return backend.device.is_cuda() || backend.is_bf16(); });
  return backends;
}

INSTANTIATE_TEST_SUITE_P(On, FusedOnCpu, testing::ValuesIn(instruction_sets()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
