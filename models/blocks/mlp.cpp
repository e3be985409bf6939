// The SwiGLU block that may follow each mixer.
#include <ATen/ops/silu.h>

#include "models/autograd/layers.hpp"
#include "models/blocks/mixers.hpp"
#include "models/blocks/step_builder.hpp"

namespace dnamamba::models {
namespace {

class MlpBlock : public Block {
 public:
  MlpBlock(const Config& config, const ParameterScope& scope) {
    constexpr int64_t kMultiple = 128;  // as mamba_ssm rounds it
    const int64_t hidden = kernels::ceil_div(config.mlp_width, kMultiple) * kMultiple;
    norm_ = add_norm(scope, "norm2", config.width);
    in_proj_ = add_projection(scope, "mlp.fc1", 2 * hidden, config.width);
    out_proj_ = add_out_projection(scope, "mlp.fc2", config, hidden);
  }

  at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                     BlockState& /*state*/) const override {
    const Projected in = project_in(residual, in_proj_ * norm_, layout, precision);
    const Tensors value_and_gate = in.rest.chunk(2, 1);
    return project_out(in.residual, value_and_gate[0] * at::silu(value_and_gate[1]), out_proj_);
  }

  [[nodiscard]] Stepper stepper(const at::Tensor& residual, int64_t /*context*/) const override {
    StepBuilder builder(residual);
    return builder.finish(kernels::MlpStep{builder.projections(in_proj_ * norm_, out_proj_)});
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const int64_t bytes = (4 * norm_.numel() + 2 * in_proj_.size(0)) * static_cast<int64_t>(at::elementSize(precision));
    return {bytes, bytes};
  }

 private:
  at::Tensor norm_, in_proj_, out_proj_;
};

}  // namespace

std::unique_ptr<Block> make_mlp_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<MlpBlock>(config, scope);
}

}  // namespace dnamamba::models
