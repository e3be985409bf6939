// Mamba-1 with parts that do not depend on the input. Such a Δ is its bias alone, and such a B or C is one learnt
// vector for all channels.
#include <ATen/ops/cat.h>

#include <numeric>

#include "experiments/baselines/makers.hpp"
#include "kernels/selective_scan.hpp"
#include "models/autograd/layers.hpp"
#include "models/blocks/mamba1.hpp"
#include "models/ops/operations.hpp"

namespace dnamamba::models::baselines {
namespace {

struct Selective {
  bool delta = true, b = true, c = true;
};

// Returns y, and replaces the state by the outgoing one.
at::Tensor differentiable_scan(const Scan& scan, const Layout& layout, at::Tensor& state) {
  const Tensors inputs{scan.u, scan.z, scan.selection, scan.dt_weight, scan.dt_bias, scan.a, scan.d, scan.state_in};
  const Tensors outputs = differentiate(inputs, [&](bool needs_gradient) {
    const at::Tensor y = scan.u.new_empty(scan.u.sizes());
    const Scan::Outputs out = scan.forward(layout, y, needs_gradient);
    return Pass{{y, out.state_out}, [scan, layout, saved = out.sub_chunk_states](const Tensors& d_out) {
                  const at::Tensor d_z = scan.u.new_empty(scan.u.sizes());
                  const Scan::Gradients d = scan.backward(layout, saved, d_out[0].contiguous(), d_out[1], d_z);
                  return Tensors{d.u, d_z, d.selection, d.dt_weight, d.dt_bias, d.a, d.d, d.state_in};
                }};
  });
  state = outputs[1];
  return outputs[0];
}

class AblatedMamba1Block : public Block {
 public:
  AblatedMamba1Block(const Config& config, const ParameterScope& scope, Selective selective) {
    const auto [channels, states, taps, rank] = Mamba1Sizes::of(config);
    if (selective.delta) selected_widths_.push_back(rank);
    if (selective.b) selected_widths_.push_back(states);
    if (selective.c) selected_widths_.push_back(states);
    const int64_t selected = std::reduce(selected_widths_.begin(), selected_widths_.end());

    const ParameterScope mixer = scope.inside("mixer");
    norm_ = add_norm(scope, "norm", config.width);
    in_proj_ = add_projection(mixer, "in_proj", 2 * channels, config.width);
    conv_ = {mixer.inside("conv1d"), channels, taps, ConvWeights::Bias::with};
    if (selected > 0) x_proj_ = add_projection(mixer, "x_proj", selected, channels);
    dt_weight_ = selective.delta ? add_projection(mixer, "dt_proj", channels, rank) : norm_.new_zeros({channels, rank});
    fixed_ = {selective.delta ? at::Tensor() : norm_.new_zeros({rank}),
              selective.b ? at::Tensor() : mixer.add("B", {states}, Role::exact, constant(1)),
              selective.c ? at::Tensor() : mixer.add("C", {states}, Role::exact, normal(0.5))};
    dt_bias_ = add_step_bias(mixer, "dt_proj.bias", channels);
    a_log_ = add_s4d_real_logs(mixer, channels, states);
    d_ = mixer.add("D", {channels}, Role::exact, constant(1));
    out_proj_ = add_out_projection(mixer, "out_proj", config, channels);
  }

  at::Tensor forward(const at::Tensor& residual, const Layout& layout, at::ScalarType precision,
                     BlockState& state) const override {
    state.resize(2);
    const Projected in = project_in(residual, in_proj_ * norm_, conv_.parameters(), layout, precision, state[0]);
    const Scan scan{in.convolved,
                    in.rest,
                    selection(in.convolved),
                    dt_weight_.t().contiguous(),
                    dt_bias_,
                    a_log_.t().contiguous().exp().neg(),
                    d_,
                    state[1]};
    return project_out(in.residual, differentiable_scan(scan, layout, state[1]), out_proj_);
  }

  [[nodiscard]] BlockMemory memory(at::ScalarType precision) const override {
    const int64_t values = norm_.numel() + 5 * d_.numel() + 4 * (dt_weight_.size(1) + 2 * a_log_.size(1));
    const int64_t working = values * static_cast<int64_t>(at::elementSize(precision));
    return {working, working + static_cast<int64_t>(a_log_.nbytes()) / kernels::kSubChunkRows};
  }

 private:
  // r, B and C side by side.
  [[nodiscard]] at::Tensor selection(const at::Tensor& u) const {
    const Tensors selected =
        x_proj_.defined() ? u.mm(x_proj_.to(u.scalar_type()).t()).split_with_sizes(selected_widths_, 1) : Tensors();
    auto next = selected.begin();
    Tensors parts;
    for (const at::Tensor& fixed : fixed_)
      parts.push_back(fixed.defined() ? fixed.expand({u.size(0), -1}).to(u.scalar_type()) : *next++);
    return at::cat(parts, 1);
  }

  ConvWeights conv_;
  std::vector<int64_t> selected_widths_;
  Tensors fixed_;  // r, B and C; undefined where x_proj gives it
  at::Tensor norm_, in_proj_, x_proj_, dt_weight_, dt_bias_, a_log_, d_, out_proj_;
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
