// The SwiGLU block that may follow each mixer.
#include "models/blocks/mixers.hpp"
#include "models/blocks/saved.hpp"
#include "models/blocks/step_builder.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models {
namespace {

class MlpBlock : public Block {
 public:
  MlpBlock(const Config& config, const ParameterScope& scope)
      : width_(config.width), hidden_(kernels::ceil_div(config.mlp_width, kMultiple) * kMultiple) {
    const Derivation norm = add_norm(scope, "norm2", width_);
    in_.weight = scope.derive(add_projection(scope, "mlp.fc1", 2 * hidden_, width_).scaled_by(norm), Use::gemm);
    out_.weight = scope.derive(add_out_projection(scope, "mlp.fc2", config, hidden_), Use::gemm);
  }

  void forward(const Context& context, const Array& residual, BlockState& /*state*/, Saved* saved) const override {
    const InProjection::Outputs in = in_.forward(context, residual, saved != nullptr);
    const Array y = context.arena().array(in.rest.type, residual.rows, hidden_);
    context.arena().launch(
        kernels::SwiGlu{y.rows, static_cast<int>(hidden_), y.precision(), in.rest.as_rows(), y.as_rows()});
    const OutProjection::Outputs out = out_.forward(context, residual, y);
    if (saved != nullptr) *saved = MlpSaved{in, out};
  }

  [[nodiscard]] Stepper stepper(const StepContext& context) const override {
    StepBuilder builder(context);
    return builder.finish(kernels::MlpStep{builder.projections(context.weights[in_.weight], out_.weight)});
  }

  [[nodiscard]] BlockMemory memory(Arena& /*arena*/, Precision precision) const override {
    const int64_t bytes = 4 * (width_ + hidden_) * bytes_of(precision);
    return {bytes, bytes};
  }

 private:
  static constexpr int64_t kMultiple = 128;  // as mamba_ssm rounds the hidden units

  int64_t width_, hidden_;
  InProjection in_;
  OutProjection out_;
};

}  // namespace

std::unique_ptr<Block> make_mlp_block(const Config& config, const ParameterScope& scope) {
  return std::make_unique<MlpBlock>(config, scope);
}

}  // namespace dnamamba::models
