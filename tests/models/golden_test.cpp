// Models that their authors' code computed, loaded as they are.
#include <c10/core/GradMode.h>

#include "models/model_folder.hpp"
#include "tests/support/files.hpp"
#include "tests/support/models.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {
namespace {

void check_golden(const std::string& model_name, const Backend& backend) {
  const auto folder = outside_data("golden/" + model_name);
  if (folder.empty()) GTEST_SKIP() << "no golden models: set DNAMAMBA_TEST_DATA";

  const io::SafetensorsFile file(folder / "expected.safetensors");
  const auto expected = [&](const std::string& name) {
    return models::load_tensor(file, name, file.arrays().at(name).shape);
  };
  const at::Tensor tokens = expected("tokens").to(backend.device, at::kLong);
  const int64_t batch = tokens.size(0), length = tokens.size(1);

  for (const kernels::SplitRule rule : {kernels::SplitRule(), kernels::SplitRule{64, 3}}) {
    const Running model(models::load_model(folder), backend);
    const auto run = [&] {
      models::TensorState state;
      return model.features(tokens.flatten(), {std::vector<kernels::Sequence>(batch, {length}), backend.arena(), rule},
                            state);
    };
    const at::Tensor features = run(), hidden = model.hidden(features), logits = model.logits(features);
    const at::Tensor known = tokens != 11;
    const models::Layout layout = model.layout(std::vector<kernels::Sequence>(batch, {length}));
    const at::Tensor embedding =
        as_tensor(masked_sum(layout, as_array(hidden), as_array(known.flatten()))) / known.sum(1, true);
    const at::Tensor loss = -logits.view({batch, length, -1})
                                 .slice(1, 0, -1)
                                 .log_softmax(2)
                                 .gather(2, tokens.slice(1, 1).unsqueeze(2))
                                 .mean();
    loss.backward();

    double worst_output = 0, worst_gradient = 0;
    for (const auto& [name, actual] :
         {std::pair{"hidden", hidden}, {"logits", logits}, {"embedding", embedding}, {"loss", loss}}) {
      const double error = relative_error(actual, expected(name));
      EXPECT_LT(error, backend.is_bf16() ? 2e-2 : 1e-4) << name;
      worst_output = std::max(worst_output, error);
    }
    {
      // Inference has kernels of its own.
      const c10::NoGradGuard inference;
      const at::Tensor inferred = run();
      const double error = std::max(relative_error(model.hidden(inferred), expected("hidden")),
                                    relative_error(model.logits(inferred), expected("logits")));
      EXPECT_LT(error, backend.is_bf16() ? 2e-2 : 1e-4) << "without gradients";
      worst_output = std::max(worst_output, error);
    }
    for (const auto& parameter : model.parameters()) {
      const double error = relative_error(parameter.value.grad(), expected("grad." + parameter.name));
      EXPECT_LT(error, backend.is_bf16() ? 5e-2 : 1e-3) << parameter.name;
      worst_gradient = std::max(worst_gradient, error);
    }
    EXPECT_EQ(model.parameters().size() + 5, file.arrays().size()) << "a gradient was not compared";
    std::cout << model_name << ": largest relative errors: outputs " << worst_output << ", gradients " << worst_gradient
              << '\n';
  }
}

using Golden = OnBackend;

TEST_P(Golden, Mamba1) { check_golden("mamba1", GetParam()); }
TEST_P(Golden, Mamba2) { check_golden("mamba2", GetParam()); }
TEST_P(Golden, Mamba3) { check_golden("mamba3", GetParam()); }
TEST_P(Golden, Mamba3Mimo) { check_golden("mamba3-mimo", GetParam()); }
TEST_P(Golden, GatedDeltaNet) { check_golden("gated-deltanet", GetParam()); }
TEST_P(Golden, Hybrid) { check_golden("hybrid", GetParam()); }

INSTANTIATE_TEST_SUITE_P(On, Golden, testing::ValuesIn(devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace dnamamba::test
