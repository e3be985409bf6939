// Hyena of order 2: q · (filter * (k · v)), after a filter of three taps on each of q, k and v.
// The long filter is a sine network of the position, under an exponential window whose rate differs by channel.
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/stack.h>

#include <cmath>
#include <numbers>

#include "experiments/baselines/long_filter.hpp"
#include "experiments/baselines/makers.hpp"
#include "models/weights/usual_parameters.hpp"

namespace dnamamba::models::baselines {
namespace {

class HyenaBlock : public LongFilterBlock {
 public:
  HyenaBlock(const Config& config, const ParameterScope& scope)
      : LongFilterBlock(config, scope, 3 * config.width, config.width),
        width_(config.width),
        length_(config.ssm_settings().size("l_max", {}, 1, kMostLength)) {
    const ParameterScope mixer = scope.inside("mixer");
    short_filter_ = add_short_filter(mixer, "short_filter", 3 * config.width, 3);
    short_bias_ = scope.derive(mixer.add("short_bias", {3 * config.width}, Role::exact, uniform_within(0.5)));
    for (const int64_t inputs : {kFeatures, kHidden}) {
      const ParameterScope layer = mixer.inside("filter." + std::to_string(weights_.size()));
      const Initialiser start = fan_in_uniform(inputs);
      weights_.push_back(scope.derive(layer.add("weight", {kHidden, inputs}, Role::exact, start)));
      biases_.push_back(scope.derive(layer.add("bias", {kHidden}, Role::exact, start)));
    }
    weights_.push_back(scope.derive(add_projection(mixer, "filter.2", config.width, kHidden)));
    d_ = scope.derive(mixer.add("D", {config.width}, Role::exact, constant(1)));
  }

 private:
  static constexpr int64_t kFeatures = 3, kHidden = 64, kMostLength = int64_t{1} << 20U;

  [[nodiscard]] at::Tensor filter(const WeightOf& weight, int64_t taps) const override {
    constexpr double kFirstFrequency = 10;
    const at::TensorOptions floats = weight(d_).options().requires_grad(false);
    const at::Tensor time = at::arange(taps, floats) / length_, angle = 2 * std::numbers::pi * time;
    at::Tensor hidden = at::stack({time, angle.cos(), angle.sin()});
    hidden = (kFirstFrequency * (weight(weights_[0]).mm(hidden) + weight(biases_[0]).t())).sin();
    hidden = (weight(weights_[1]).mm(hidden) + weight(biases_[1]).t()).sin();
    // The window falls to a hundredth after 0.3 to 1.5 times the length. It is scaled so that a sum over the length
    // starts near 1.
    const at::Tensor rates = at::linspace(std::log(0.01) / 1.5, std::log(0.01) / 0.3, width_, floats);
    const at::Tensor window = rates.outer(time).exp() / std::sqrt(static_cast<double>(length_));
    return weight(weights_[2]).mm(hidden) * window + at::constant_pad_nd(weight(d_).t(), {0, taps - 1});
  }

  [[nodiscard]] int64_t filter_bytes_per_tap() const override {
    return (6 * kHidden + 4 * width_) * int64_t{sizeof(float)};
  }

  [[nodiscard]] at::Tensor mix_group(const WeightOf& weight, const at::Tensor& signal,
                                     const at::Tensor& taps) const override {
    const Tensors qkv = (convolve_short(signal, weight(short_filter_)) + weight(short_bias_)).chunk(3, 2);
    return qkv[0] * convolve_long(qkv[1] * qkv[2], taps);
  }

  int64_t width_, length_;
  WeightId short_filter_ = 0, short_bias_ = 0, d_ = 0;
  std::vector<WeightId> weights_, biases_;
};

}  // namespace

std::unique_ptr<Block> make_hyena_block(const Config& config, const ParameterScope& scope) {
  config.ssm_settings().allow_only({"layer", "l_max"});
  return std::make_unique<HyenaBlock>(config, scope);
}

}  // namespace dnamamba::models::baselines
