#include "models/config.hpp"

#include <fmt/format.h>

#include "io/error.hpp"

namespace dnamamba::models {
namespace {

constexpr int64_t kTokens = 12;
constexpr int64_t kMostVocabularyRows = 16;

int64_t read_size(const io::Json& json, const std::string& key, const io::Json& fallback, int64_t least, int64_t most,
                  const std::string& source) {
  const io::Json value = json.value(key, fallback);
  if (value.is_null()) throw Error(fmt::format("{}: it has no {}, so it is not a mamba_ssm model", source, key));
  if (!value.is_number_integer() || value < least || value > most) {
    throw Error(fmt::format("{}: {} is {}, but dnamamba takes {} to {}", source, key, value.dump(), least, most));
  }
  return value;
}

// The only values that our backbone computes.
io::Json fixed_settings() {
  return {{"d_intermediate", 0}, {"attn_layer_idx", io::Json::array()}, {"rms_norm", true}, {"tie_embeddings", true}};
}

}  // namespace

Config Config::from_json(const io::Json& json, const std::string& source) {
  Config config;
  config.source = source;
  config.width = read_size(json, "d_model", {}, 1, kMostWidth, source);
  config.layers = read_size(json, "n_layer", {}, 1, kMostLayers, source);
  const int64_t tokens = read_size(json, "vocab_size", {}, kTokens, kMostVocabularyRows, source);
  const int64_t multiple = read_size(json, "pad_vocab_size_multiple", 8, 1, kMostVocabularyRows, source);
  config.vocabulary_rows = (tokens + multiple - 1) / multiple * multiple;
  config.ssm = json.value("ssm_cfg", io::Json::object());
  if (!config.ssm.is_object()) throw Error(fmt::format("{}: ssm_cfg is not a JSON object", source));
  const io::Json fixed = fixed_settings();
  for (const auto& [key, value] : fixed.items()) {
    if (json.value(key, value) != value) {
      throw Error(fmt::format("{}: {} is {}, but dnamamba runs only {}", source, key, json[key].dump(), value.dump()));
    }
  }
  return config;
}

io::Json Config::to_json() const {
  const bool padded = vocabulary_rows == kMostVocabularyRows;
  io::Json json{{"d_model", width},
                {"n_layer", layers},
                {"vocab_size", padded ? kTokens : vocabulary_rows},
                {"pad_vocab_size_multiple", padded ? 8 : 1},
                {"ssm_cfg", ssm},
                {"attn_cfg", io::Json::object()},
                {"residual_in_fp32", true},
                {"fused_add_norm", true}};
  json.update(fixed_settings());
  return json;
}

int64_t Config::ssm_size(const std::string& key, int64_t fallback, int64_t most) const {
  return ssm.value(key, io::Json()) == "auto" ? fallback : read_size(ssm, key, fallback, 1, most, source);
}

}  // namespace dnamamba::models
