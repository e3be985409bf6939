#include "experiments/options/needs_baselines.hpp"

#include <algorithm>
#include <array>

#include "io/base/json.hpp"
#include "models/format/model_location.hpp"

namespace dnamamba::experiments {

bool needs_baselines(const std::string& model) try {
  constexpr std::array kLayers{"Transformer", "Hyena", "H3", "S4D"};
  constexpr std::array kSwitches{"fixed_delta",  "fixed_B", "fixed_C",     "no_rotation",
                                 "no_trapezoid", "no_bias", "convolution", "unit_steps"};
  const io::Json config = io::read_json(models::find_model(model) / models::kConfigFile);
  const io::Json ssm = config.value("ssm_cfg", io::Json::object());
  const auto is_the_layer = [&](const char* layer) { return ssm.contains("layer") && ssm.at("layer") == layer; };
  return !config.value("attn_layer_idx", io::Json()).empty() || std::ranges::any_of(kLayers, is_the_layer) ||
         std::ranges::any_of(kSwitches, [&](const char* key) { return ssm.contains(key); });
} catch (const std::exception&) {
  return false;
}

}  // namespace dnamamba::experiments
