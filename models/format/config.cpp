#include "models/format/config.hpp"

namespace dnamamba::models {

Config Config::from_json(const io::Json& json, const std::string& source) {
  const Settings settings(json, source);
  Config config;
  config.source = source;
  config.width = settings.size("d_model", {}, 1, kMostWidth);
  config.layers = settings.size("n_layer", {}, 0, kMostLayers);
  config.reads_dna = !settings.flag("other_alphabet");
  const int64_t most_rows = config.reads_dna ? kVocabularyRows : kMostSymbols;
  const int64_t tokens = settings.size("vocab_size", {}, kTokens, most_rows);
  const int64_t multiple = settings.size("pad_vocab_size_multiple", 8, 1, kVocabularyRows);
  config.vocabulary_rows = (tokens + multiple - 1) / multiple * multiple;
  settings.require(config.vocabulary_rows <= most_rows,
                   "pad_vocab_size_multiple pads the vocabulary past " + std::to_string(most_rows) + " rows");
  config.ssm = settings.object("ssm_cfg");
  config.mlp_width = settings.size("d_intermediate", 0, 0, kMostMlpWidth);
  config.attention = settings.object("attn_cfg");
  for (const io::Json& layer : json.value("attn_layer_idx", io::Json::array())) {
    settings.require(layer.is_number_integer() && layer >= 0 && layer < config.layers,
                     "attn_layer_idx must list layers, from 0");
    config.attention_layers.insert(layer.get<int64_t>());
  }
  settings.one_of("rms_norm", {true});
  settings.one_of("tie_embeddings", {true});
  config.bidirectional = settings.flag("bidirectional");
  config.equivariant = settings.flag("rcps");
  settings.require(config.bidirectional || !config.equivariant, "dnamamba runs rcps only where it is bidirectional");
  if (config.bidirectional) settings.one_of("bidirectional_strategy", {"add", nullptr});
  config.tied_directions = settings.one_of("bidirectional_weight_tie", {true, false});
  config.flips_residual = config.equivariant && settings.one_of("fused_add_norm", {true, false});
  config.alternating = settings.flag("alternating");
  settings.require(!config.alternating || (config.bidirectional && !config.equivariant),
                   "alternating is for a bidirectional model without rcps");
  return config;
}

io::Json Config::to_json() const {
  const bool padded = vocabulary_rows == kVocabularyRows;
  io::Json json{{"d_model", width},
                {"n_layer", layers},
                {"vocab_size", padded ? kTokens : vocabulary_rows},
                {"pad_vocab_size_multiple", padded ? 8 : 1},
                {"ssm_cfg", ssm},
                {"attn_cfg", attention},
                {"residual_in_fp32", true},
                {"fused_add_norm", flips_residual || !equivariant},
                {"d_intermediate", mlp_width},
                {"attn_layer_idx", attention_layers},
                {"rms_norm", true},
                {"tie_embeddings", true}};
  if (!reads_dna) json["other_alphabet"] = true;
  if (bidirectional)
    json.update({{"bidirectional", true}, {"bidirectional_weight_tie", tied_directions}, {"rcps", equivariant}});
  if (alternating) json["alternating"] = true;
  return json;
}

}  // namespace dnamamba::models
