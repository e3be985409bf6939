// H3 with heads of one channel: q · S4D(shift(k) · v), where the shift is a filter of four taps.
#include "experiments/baselines/long_filter.hpp"
#include "experiments/baselines/makers.hpp"

namespace dnamamba::models::baselines {
namespace {

class H3Block : public LongFilterBlock {
 public:
  H3Block(const Config& config, const ParameterScope& scope)
      : LongFilterBlock(config, scope, 3 * config.width, config.width),
        shift_(add_short_filter(scope, "mixer.short_filter", config.width, 4)),
        ssm_(scope.inside("mixer"), config.width, config.ssm_settings().size("d_state", 16, 1, kMostStates)) {}

 private:
  [[nodiscard]] at::Tensor filter(const WeightOf& weight, int64_t taps) const override {
    return ssm_.filter(weight, taps);
  }
  [[nodiscard]] int64_t filter_bytes_per_tap() const override { return ssm_.bytes_per_tap(); }

  [[nodiscard]] at::Tensor mix_group(const WeightOf& weight, const at::Tensor& signal,
                                     const at::Tensor& taps) const override {
    const Tensors qkv = signal.chunk(3, 2);
    return qkv[0] * convolve_long(convolve_short(qkv[1], weight(shift_)) * qkv[2], taps);
  }

  WeightId shift_;
  DiagonalSsm ssm_;
};

}  // namespace

std::unique_ptr<Block> make_h3_block(const Config& config, const ParameterScope& scope) {
  config.ssm_settings().allow_only({"layer", "d_state"});
  return std::make_unique<H3Block>(config, scope);
}

}  // namespace dnamamba::models::baselines
