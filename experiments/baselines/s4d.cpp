// The Mamba block with a time-invariant S4D in place of the selective scan.
#include <ATen/ops/silu.h>

#include "experiments/baselines/long_filter.hpp"
#include "experiments/baselines/makers.hpp"

namespace dnamamba::models::baselines {
namespace {

class S4dBlock : public LongFilterBlock {
 public:
  S4dBlock(const Config& config, const ParameterScope& scope, int64_t channels)
      : LongFilterBlock(config, scope, 2 * channels, channels),
        short_filter_(add_short_filter(scope, "mixer.short_filter", channels, 4)),
        short_bias_(scope.derive(scope.add("mixer.short_bias", {channels}, Role::exact, uniform_within(0.5)))),
        ssm_(scope.inside("mixer"), channels, config.ssm_settings().size("d_state", 16, 1, kMostStates)) {}

 private:
  [[nodiscard]] at::Tensor filter(const WeightOf& weight, int64_t taps) const override {
    return ssm_.filter(weight, taps);
  }
  [[nodiscard]] int64_t filter_bytes_per_tap() const override { return ssm_.bytes_per_tap(); }

  [[nodiscard]] at::Tensor mix_group(const WeightOf& weight, const at::Tensor& signal,
                                     const at::Tensor& taps) const override {
    const Tensors x_and_z = signal.chunk(2, 2);
    return convolve_long(at::silu(convolve_short(x_and_z[0], weight(short_filter_)) + weight(short_bias_)), taps) *
           at::silu(x_and_z[1]);
  }

  WeightId short_filter_, short_bias_;
  DiagonalSsm ssm_;
};

}  // namespace

std::unique_ptr<Block> make_s4d_block(const Config& config, const ParameterScope& scope) {
  config.ssm_settings().allow_only({"layer", "d_state"});
  return std::make_unique<S4dBlock>(config, scope, 2 * config.width);
}

}  // namespace dnamamba::models::baselines
