#include "models/config.hpp"

namespace dnamamba::models {
namespace {

constexpr int64_t kTokens = 12;
constexpr int64_t kMostVocabularyRows = 16;

}  // namespace

Config Config::from_json(const io::Json& json, const std::string& source) {
  const Settings settings(json, source);
  Config config;
  config.source = source;
  config.width = settings.size("d_model", {}, 1, kMostWidth);
  config.layers = settings.size("n_layer", {}, 1, kMostLayers);
  const int64_t tokens = settings.size("vocab_size", {}, kTokens, kMostVocabularyRows);
  const int64_t multiple = settings.size("pad_vocab_size_multiple", 8, 1, kMostVocabularyRows);
  config.vocabulary_rows = (tokens + multiple - 1) / multiple * multiple;
  config.ssm = settings.object("ssm_cfg");
  config.mlp_width = settings.size("d_intermediate", 0, 0, kMostMlpWidth);
  config.attention = settings.object("attn_cfg");
  for (const io::Json& layer : json.value("attn_layer_idx", io::Json::array())) {
    settings.require(layer.is_number_unsigned() && layer < config.layers, "attn_layer_idx must list layers, from 0");
    config.attention_layers.insert(layer.get<int64_t>());
  }
  settings.one_of("rms_norm", {true});
  settings.one_of("tie_embeddings", {true});
  return config;
}

io::Json Config::to_json() const {
  const bool padded = vocabulary_rows == kMostVocabularyRows;
  return {{"d_model", width},
          {"n_layer", layers},
          {"vocab_size", padded ? kTokens : vocabulary_rows},
          {"pad_vocab_size_multiple", padded ? 8 : 1},
          {"ssm_cfg", ssm},
          {"attn_cfg", attention},
          {"residual_in_fp32", true},
          {"fused_add_norm", true},
          {"d_intermediate", mlp_width},
          {"attn_layer_idx", attention_layers},
          {"rms_norm", true},
          {"tie_embeddings", true}};
}

}  // namespace dnamamba::models
