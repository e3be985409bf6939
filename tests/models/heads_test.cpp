// Each head against its definition, whose gradients are autograd's in double precision.
#include <ATen/ops/arange.h>

#include "tests/support/models.hpp"

namespace dnamamba::test {
namespace {

using models::HeadKind;

class Heads : public OnBackend {
 protected:
  static constexpr int64_t kWidth = 21, kSequences = 3, kLength = 19;

  struct Definition {
    models::NamedTensors parameters;
    at::Tensor features, mask;
    bool labels_bases = false;

    [[nodiscard]] at::Tensor of(HeadKind kind) const {
      const at::Tensor norm = parameters.at("backbone.norm_f.weight"), strands = features.unflatten(1, {-1, kWidth});
      at::Tensor hidden = strands.mean(1) * norm;
      if (kind == HeadKind::hidden) return hidden;
      if (kind == HeadKind::residual) return strands.mean(1);
      if (kind == HeadKind::language) {
        const at::Tensor table = parameters.at("backbone.embedding.weight"), complements = at::arange(16);
        complements.slice(0, 7, 11).copy_(at::arange(10, 6, -1));
        const at::Tensor given = (strands.select(1, 0) * norm).mm(table.t());
        return strands.size(1) == 1 ? given
                                    : given + (strands.select(1, 1) * norm).mm(table.index_select(0, complements).t());
      }
      if (labels_bases) return hidden.mm(parameters.at("head.weight").t()) + parameters.at("head.bias");
      const at::Tensor marked = (hidden * mask).view({kSequences, kLength, kWidth}),
                       counts = mask.view({kSequences, -1}).sum(1, true);
      at::Tensor sums = marked.sum(1).mm(parameters.at("head.weight").t()) + counts * parameters.at("head.bias");
      if (!parameters.contains("head.positions")) return sums;
      return sums + counts * marked.flatten(1).mm(parameters.at("head.positions").flatten(1).t()) / std::sqrt(kLength);
    }
  };

  static void check(HeadKind kind, bool equivariant, std::optional<int64_t> aligned = {}, bool labels_bases = false) {
    SCOPED_TRACE(testing::Message() << "head " << static_cast<int>(kind) << (equivariant ? ", equivariant" : ""));
    models::Model source =
        small_model({.layers = 1, .width = kWidth, .bidirectional = true, .equivariant = equivariant});
    source.set_head({"a", "b", "c", "d", "e"}, models::fresh_weights(1), false, aligned);
    if (labels_bases) {
      source.card.task = models::Task::intervals;
      source.set_per_base_head(models::fresh_weights(1));
    }
    for (const models::Parameter& parameter : source.parameters()) tensor_of(parameter).normal_();
    const Running model(std::move(source), GetParam());
    const auto exact = [](const at::Tensor& x) { return x.detach().to(at::kCPU, at::kDouble).requires_grad_(); };

    const at::Tensor features = random({kSequences * kLength, (equivariant ? 2 : 1) * kWidth}).requires_grad_();
    const at::Tensor mask = random({kSequences * kLength, 1}) > -1;
    const models::Marks marks{as_array(mask), as_array(mask.view({kSequences, -1}).sum(1).to(at::kFloat))};
    Definition definition{{}, exact(features), mask.to(at::kCPU, at::kDouble), labels_bases};
    for (const auto& parameter : model.parameters()) definition.parameters[parameter.name] = exact(parameter.value);
    const auto apply = [&] { return model.apply(kind, features, model.layout({kSequences, {kLength}}), marks); };

    const at::Tensor expected = definition.of(kind), actual = apply(), d_output = random(actual.sizes());
    EXPECT_LT(relative_error(actual, expected), 1e-5);
    actual.backward(d_output);
    expected.backward(d_output.to(at::kCPU, at::kDouble));
    EXPECT_LT(relative_error(features.grad(), definition.features.grad()), 1e-5);
    for (const auto& parameter : model.parameters()) {
      const at::Tensor wanted = definition.parameters.at(parameter.name).grad();
      ASSERT_EQ(parameter.value.grad().defined(), wanted.defined()) << parameter.name;
      if (!wanted.defined()) continue;
      EXPECT_LT(relative_error(parameter.value.grad(), wanted), 1e-5) << parameter.name;
    }

    const c10::NoGradGuard inference;
    EXPECT_LT(relative_error(apply(), expected), 1e-5) << "without gradients";
  }
};

TEST_P(Heads, MatchTheirDefinitionsInOutputsAndGradients) {
  for (const bool equivariant : {false, true}) {
    for (const HeadKind kind : {HeadKind::language, HeadKind::hidden, HeadKind::residual, HeadKind::classes})
      check(kind, equivariant);
    check(HeadKind::classes, equivariant, kLength);
    check(HeadKind::classes, equivariant, {}, /*labels_bases=*/true);
  }
}

// Heads are fp32 whatever the precision.
INSTANTIATE_TEST_SUITE_P(On, Heads, testing::Values(devices()[0], devices()[2]), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
