#include "models/matrix_state.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include "reference/matrix_state.hpp"
#include "tests/kernels/cases.hpp"

namespace dnamamba::test {
namespace {

using models::Tensors;

constexpr int64_t kHeads = 2, kHeadSize = 5, kStates = 6;

enum class Rule : uint8_t { ssd, delta };

// Inputs are q, k, v, log_decay, beta and the incoming states. Returns y and the outgoing states, flattened.
at::Tensor oracle(Rule rule, const Case& test, const Tensors& in) {
  Tensors ys, states;
  int64_t row = 0;
  for (const kernels::Sequence& sequence : test.sequences()) {
    Tensors head_ys;
    for (int64_t head = 0; head < kHeads; ++head) {
      const auto part = [&](const at::Tensor& all) {
        return to_matrix(all.narrow(0, row, sequence.length).select(1, head));
      };
      const reference::HeadInputs inputs{part(in[0]), part(in[1]), part(in[2]), part(in[3].unsqueeze(2)),
                                         slot(in[5].select(1, head), sequence.state_in, kHeadSize, kStates)};
      const auto out =
          rule == Rule::ssd ? reference::ssd(inputs) : reference::delta_rule(inputs, part(in[4].unsqueeze(2)));
      head_ys.push_back(to_tensor(out.y).view({sequence.length, -1}));
      if (sequence.state_out != kernels::kNoState) states.push_back(to_tensor(out.state).flatten());
    }
    ys.push_back(at::stack(head_ys, 1).flatten());
    row += sequence.length;
  }
  ys.insert(ys.end(), states.begin(), states.end());
  return at::cat(ys);
}

class MatrixState : public OnBackend {
 protected:
  static void check(Rule rule, int64_t rank, const Case& test, double decay) {
    SCOPED_TRACE(test.name);
    const models::Layout layout = test.layout(GetParam().device);
    const int64_t rows = layout.packing().rows;
    const at::Tensor k = random({rows, kHeads, rank, kStates});
    const Tensors in{random({rows, kHeads, rank, kStates}),   k / k.square().sum(3, true).sqrt(),
                     random({rows, kHeads, rank, kHeadSize}), -decay * random({rows, kHeads}).abs(),
                     2 * random({rows, kHeads}).sigmoid(),    random({layout.slots_in(), kHeads, kHeadSize, kStates})};
    for (const at::Tensor& input : in) input.requires_grad_();

    at::Tensor state = in[5];
    const models::Chunks chunks(layout, GetParam().device);
    const models::Heads heads{in[0], in[1], in[2], in[3]};
    at::Tensor out =
        (rule == Rule::ssd ? models::ssd(heads, chunks, state) : models::delta_rule(heads, in[4], chunks, state))
            .flatten();
    if (state.defined()) out = at::cat({out, state.flatten()});
    ASSERT_LT(relative_error(out, oracle(rule, test, in)), 2e-5);

    // Each gradient along a random direction, against the reference's finite difference.
    const at::Tensor weights = random({out.numel()});
    (out * weights).sum().backward();
    for (size_t i = 0; i < in.size(); ++i) {
      if (in[i].numel() == 0 || (i == 4 && rule == Rule::ssd)) continue;
      const at::Tensor direction = random(in[i].sizes()).to(at::kDouble);
      const auto loss_at = [&](double step) {
        Tensors moved = in;
        moved[i] = in[i].detach() + step * direction;
        return (oracle(rule, test, moved) * weights.cpu()).sum().item<double>();
      };
      EXPECT_NEAR((in[i].grad() * direction).sum().item<double>(), (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6,
                  1e-4 * in[i].grad().norm().item<double>() + 1e-5)
          << "input " << i;
    }
  }

  static void check_all(Rule rule, int64_t rank) {
    for (const Case& test : cases()) check(rule, rank, test, 0.1);
    check(rule, rank, {.name = "almost no decay", .lengths = {200, 33}, .carries_state = true}, 1e-4);
    check(rule, rank, {.name = "instant decay", .lengths = {200, 33}, .carries_state = true}, 30);
  }
};

TEST_P(MatrixState, SsdMatchesTheReference) { check_all(Rule::ssd, 1); }
TEST_P(MatrixState, SsdOfRankThreeMatchesTheReference) { check_all(Rule::ssd, 3); }
TEST_P(MatrixState, DeltaRuleMatchesTheReference) { check_all(Rule::delta, 1); }

// They compute in fp32 whatever they are given.
INSTANTIATE_TEST_SUITE_P(On, MatrixState, testing::Values(devices()[0], devices()[2]),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
