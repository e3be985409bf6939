// Mamba-1 with parts that do not depend on the input. Such a Δ is its bias alone, and such a B or C is one learnt
// vector for all channels.
#include <ATen/ops/cat.h>

#include <numeric>

#include "experiments/baselines/makers.hpp"
#include "models/autograd/gradient.hpp"
#include "models/autograd/operations_backward.hpp"
#include "models/blocks/mamba1.hpp"
#include "models/blocks/saved.hpp"
#include "models/torch_blocks/torch_block.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models::baselines {
namespace {

struct Selective {
  bool delta = true, b = true, c = true;
};

// From the members of a Scan, in order, to y and the outgoing state.
Tensors differentiable_scan(const Tensors& inputs, const Layout& layout) {
  return differentiate(inputs, [&](bool needs_gradient) {
    const Arrays in = as_arrays(inputs);
    const Scan scan{in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]};
    const at::Tensor y = inputs[0].new_empty(inputs[0].sizes());
    const Scan::Outputs out = scan.forward(layout, as_array(y), needs_gradient);
    return Pass{{y, as_tensor(out.state_out)}, [scan, layout, kept = out.sub_chunk_states](const Tensors& d_out) {
                  const at::Tensor d_y = d_out[0].contiguous(), d_z = d_y.new_empty(d_y.sizes());
                  const ScanGradients d = backward(scan, layout, kept, d_y, d_out[1], d_z);
                  return Tensors{
                      d.u, d_z, d.selection, d.dt_weight, d.dt_bias.unsqueeze(0), d.a, d.d.unsqueeze(0), d.state_in};
                }};
  });
}

class AblatedMamba1Block : public TorchBlock {
 public:
  AblatedMamba1Block(const Config& config, const ParameterScope& scope, Selective selective)
      : width_(config.width), sizes_(Mamba1Sizes::of(config)) {
    const auto [channels, states, taps, rank] = sizes_;
    if (selective.delta) selected_widths_.push_back(rank);
    if (selective.b) selected_widths_.push_back(states);
    if (selective.c) selected_widths_.push_back(states);
    const int64_t selected = std::reduce(selected_widths_.begin(), selected_widths_.end());

    const ParameterScope mixer = scope.inside("mixer");
    const Derivation norm = add_norm(scope, "norm", width_);
    in_.weight = scope.derive(add_projection(mixer, "in_proj", 2 * channels, width_).scaled_by(norm), Use::gemm);
    in_.filters = scope.derive(add_convolution(mixer.inside("conv1d"), channels, taps, Bias::with));
    if (selected > 0) scan_.x_proj = scope.derive(add_projection(mixer, "x_proj", selected, channels));
    scan_.dt_weight = scope.derive(selective.delta ? add_projection(mixer, "dt_proj", channels, rank).transposed()
                                                   : Derivation::zeros(rank, channels));
    if (!selective.delta) fixed_[0] = scope.derive(Derivation::zeros(1, rank));
    if (!selective.b) fixed_[1] = scope.derive(mixer.add("B", {states}, Role::exact, constant(1)));
    if (!selective.c) fixed_[2] = scope.derive(mixer.add("C", {states}, Role::exact, normal(0.5)));
    scan_.dt_bias = scope.derive(add_step_bias(mixer, "dt_proj.bias", channels));
    scan_.a = scope.derive(add_s4d_real_logs(mixer, channels, states).transposed().negative_exp());
    scan_.d = scope.derive(mixer.add("D", {channels}, Role::exact, constant(1)));
    out_.weight = scope.derive(add_out_projection(mixer, "out_proj", config, channels), Use::gemm);
  }

  [[nodiscard]] BlockMemory memory(Arena& /*arena*/, Precision precision) const override {
    const auto [channels, states, taps, rank] = sizes_;
    const int64_t working = (width_ + 5 * channels + 4 * (rank + 2 * states)) * bytes_of(precision);
    return {working, working + states * channels * bytes_of(Type::fp32) / kernels::kSubChunkRows};
  }

 private:
  [[nodiscard]] at::Tensor mix(const MixerInputs& inputs, Tensors& state) const override {
    const Tensors outputs = differentiable_scan(
        {inputs.u, inputs.rest, selection(inputs), inputs.weight(scan_.dt_weight), inputs.weight(scan_.dt_bias),
         inputs.weight(scan_.a), inputs.weight(scan_.d), state.empty() ? at::Tensor() : state[0]},
        inputs.layout);
    state = {outputs[1]};
    return outputs[0];
  }

  // r, B and C side by side.
  [[nodiscard]] at::Tensor selection(const MixerInputs& inputs) const {
    const at::Tensor& u = inputs.u;
    const Tensors selected =
        selected_widths_.empty()
            ? Tensors()
            : u.mm(inputs.weight(scan_.x_proj).to(u.scalar_type()).t()).split_with_sizes(selected_widths_, 1);
    auto next = selected.begin();
    Tensors parts;
    for (const auto& fixed : fixed_)
      parts.push_back(fixed ? inputs.weight(*fixed).expand({u.size(0), -1}).to(u.scalar_type()) : *next++);
    return at::cat(parts, 1);
  }

  int64_t width_;
  Mamba1Sizes sizes_;
  ScanWeights scan_;
  std::vector<int64_t> selected_widths_;
  std::array<std::optional<WeightId>, 3> fixed_;  // r, B and C; empty where x_proj gives it
};

}  // namespace

std::unique_ptr<Block> make_ablated_mamba1_block(const Config& config, const ParameterScope& scope) {
  Config plain = config;
  const Selective selective{!take_switch(plain, "fixed_delta"), !take_switch(plain, "fixed_B"),
                            !take_switch(plain, "fixed_C")};
  if (selective.delta && selective.b && selective.c) return make_mamba1_block(plain, scope);
  return std::make_unique<AblatedMamba1Block>(plain, scope, selective);
}

}  // namespace dnamamba::models::baselines
