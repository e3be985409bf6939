#include "models/format/published.hpp"

#include <fmt/format.h>

#include <bit>
#include <regex>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/log.hpp"
#include "io/base/text.hpp"
#include "io/sequence/bases.hpp"
#include "kernels/rms_norm.hpp"
#include "models/format/model_location.hpp"

namespace dnamamba::models {
namespace {

namespace fs = std::filesystem;

// In double precision, to compare with a config.json.
constexpr double kNormEpsilon = 1e-5;
static_assert(static_cast<float>(kNormEpsilon) == kernels::kNormEpsilon);

io::Json from_transformers(const io::Json& json, const Settings& settings) {
  settings.one_of("hidden_act", {"silu", "swish"});
  settings.one_of("layer_norm_epsilon", {kNormEpsilon});
  settings.one_of("use_bias", {false});
  settings.one_of("use_conv_bias", {true});
  settings.one_of("tie_word_embeddings", {true});
  io::Json ours{{"d_model", settings.size("hidden_size", {}, 1, kMostWidth)},
                {"n_layer", settings.size("num_hidden_layers", {}, 1, kMostLayers)},
                {"vocab_size", json.value("vocab_size", io::Json())},
                {"pad_vocab_size_multiple", 1},
                {"ssm_cfg", io::Json::object()}};
  for (const auto& [theirs, key] : {std::pair{"state_size", "d_state"},
                                    {"conv_kernel", "d_conv"},
                                    {"expand", "expand"},
                                    {"time_step_rank", "dt_rank"}}) {
    if (json.contains(theirs)) ours["ssm_cfg"][key] = json.at(theirs);
  }
  return ours;
}

io::Json from_caduceus(io::Json json, const Settings& settings) {
  settings.one_of("norm_epsilon", {kNormEpsilon});
  json["bidirectional"] = settings.one_of("bidirectional", {true, false});
  if (json["ssm_cfg"].is_null()) json.erase("ssm_cfg");
  return json;
}

std::map<int64_t, int64_t> read_token_rows(const fs::path& path) {
  constexpr size_t kMostDnaTokens = 64;
  // Unordered, because io::Json takes quadratic time over a large vocabulary.
  using Unordered = nlohmann::json;
  const Unordered json = Unordered::parse(io::read_file(path, io::kLongestJson), nullptr, /*allow_exceptions=*/false);
  const Unordered::json_pointer place("/model/vocab");
  if (!json.contains(place)) throw Error(path.string() + ": it holds no vocabulary; download the model again");
  const Unordered& vocabulary = json.at(place);
  std::map<int64_t, int64_t> rows;
  const auto take = [&](int64_t token, std::initializer_list<std::string> spellings) {
    for (const std::string& spelling : spellings) {
      if (vocabulary.contains(spelling) && vocabulary.at(spelling).is_number_unsigned())
        rows.emplace(token, vocabulary.at(spelling));
    }
    return rows.contains(token);
  };
  int64_t token = io::kTokenA;
  for (const char* letter : {"A", "C", "G", "T"}) {
    if (!take(token++, {letter, io::lower_case(letter)}))
      throw Error(
          fmt::format("{}: it has no token for {} alone, so the model cannot read bases", path.string(), letter));
  }
  if (!take(io::kTokenN, {"N", "n", "[UNK]", "<unk>"}))
    throw Error(fmt::format("{}: it has no token for N or for an unknown letter", path.string()));
  take(io::kTokenMask, {"[MASK]", "<mask>"});
  if (vocabulary.size() > kMostDnaTokens) {
    io::warn(
        fmt::format("{} has {} tokens, but dnamamba gives the model one letter at a time, as it may never have seen",
                    path.string(), vocabulary.size()));
  }
  return rows;
}

// Our strands are complemented as letters, so the model's own map must say the same.
void check_complements(const io::Json& json, const Settings& settings, const std::map<int64_t, int64_t>& rows) {
  if (json.value("complement_map", io::Json()).is_null()) return;
  const io::Json map = settings.object("complement_map");
  const auto row = [&](int64_t base) { return rows.empty() ? io::kTokenA + base : rows.at(io::kTokenA + base); };
  for (int64_t base = 0; base < 4; ++base) {
    settings.require(map.value(std::to_string(row(base)), io::Json()) == row(3 - base),
                     "its complement_map does not pair the tokens of A with T and C with G");
  }
}

std::string replaced(std::string text, std::string_view old_part, const std::string& new_part) {
  const size_t at = text.find(old_part);
  return at == std::string::npos ? text : text.replace(at, old_part.size(), new_part);
}

}  // namespace

Dialect::Dialect(const io::Json& json, const fs::path& config_path, bool has_step_biases) {
  const std::string source = config_path;
  const Settings settings(json, source);
  const io::Json type = settings.one_of("model_type", {"mamba_ssm", "mamba", "caduceus"});
  is_caduceus_ = type == "caduceus";
  io::Json ours = is_caduceus_ ? from_caduceus(json, settings) : json;
  if (type == "mamba") ours = from_transformers(json, settings);

  const fs::path tokenizer = config_path.parent_path() / kTokenizerFile;
  // A folder with a card was saved by us, so its rows are ours whatever tokenizer has been copied in beside it.
  if (fs::exists(tokenizer) && !fs::exists(config_path.parent_path() / kCardFile)) {
    token_rows_ = read_token_rows(tokenizer);
    ours.update({{"vocab_size", kVocabularyRows}, {"pad_vocab_size_multiple", 1}});
  }
  const io::Json tokens = ours.value("vocab_size", io::Json(kTokens));
  settings.require((tokens >= kTokens && tokens <= kVocabularyRows) || settings.flag("other_alphabet"),
                   fmt::format("vocab_size is {}, so the folder needs the model's {} to say which tokens are bases",
                               tokens.dump(), kTokenizerFile));
  config_ = Config::from_json(ours, source);
  if (has_step_biases && !config_.ssm.contains("layer")) config_.ssm["layer"] = "Mamba2";
  if (is_caduceus_) context_ = caduceus_context(json, config_path.parent_path());
  if (config_.equivariant) check_complements(json, settings, token_rows_);
  if (config_.bidirectional && !token_rows_.empty() && !token_rows_.contains(io::kTokenMask))
    throw Error(fmt::format("{}: it has no [MASK] token, which a bidirectional model needs", tokenizer.string()));
}

// No config.json states it. Failing the tokenizer and the model's name, it is that of the published model of this
// shape.
int64_t Dialect::caduceus_context(const io::Json& json, const fs::path& folder) const {
  constexpr int64_t kLongestStated = int64_t{1} << 30U, kShortModelsLayers = 4;
  constexpr int64_t kCaduceus = 131072, kShortCaduceus = 1024, kPlantCaduceus = 512, kPlantCad2 = 8192;
  if (fs::exists(folder / kTokenizerConfigFile)) {
    // transformers writes 1e30 where it was told no length.
    const io::Json stated = io::read_json(folder / kTokenizerConfigFile).value("model_max_length", io::Json());
    if (stated.is_number() && stated > 1 && stated <= kLongestStated) return stated.get<int64_t>();
  }
  std::error_code absent;
  for (const std::string& name :
       {json.value("_name_or_path", io::Json()).dump(), fs::absolute(folder, absent).string()}) {
    std::smatch match;
    if (std::regex_search(name, match, std::regex("seqlen-([1-9][0-9]{0,3})k")))
      return static_cast<int64_t>(std::bit_ceil(1000 * std::stoull(match[1])));
  }
  if (config_.ssm.value("layer", io::Json()) == "Mamba2") return kPlantCad2;
  if (!token_rows_.empty() && token_rows_.at(io::kTokenA) != io::kTokenA) return kPlantCaduceus;
  return config_.layers == kShortModelsLayers ? kShortCaduceus : kCaduceus;
}

std::vector<std::string> Dialect::stored_names(const std::string& name) const {
  if (is_caduceus_) return caduceus_names(name);
  if (name == kEmbedding) return {name, "backbone.embeddings.weight", kTiedHead};
  return {name};
}

std::vector<std::string> Dialect::caduceus_names(const std::string& name) const {
  const std::string full = "caduceus." + name;
  if (name == kEmbedding) {
    const std::string table = "caduceus.backbone.embeddings.word_embeddings.";
    return {table + "weight", table + "embedding.weight", kTiedHead, "lm_head.lm_head.weight"};
  }
  if (name.find(".mixer") == std::string::npos) return {full, replaced(full, ".weight", ".submodule.weight")};
  const std::string mixer = config_.equivariant ? ".mixer.submodule." : ".mixer.";
  if (name.find(".mixer_rev.") != std::string::npos) return {replaced(full, ".mixer_rev.", mixer + "mamba_rev.")};
  std::vector names{replaced(full, ".mixer.", mixer + "mamba_fwd.")};
  if (config_.tied_directions && (name.ends_with(".in_proj.weight") || name.ends_with(".out_proj.weight")))
    names.push_back(replaced(full, ".mixer.", mixer + "mamba_rev."));
  return names;
}

bool Dialect::is_redundant(const std::string& stored_name) const {
  return is_caduceus_ && stored_name.ends_with(".complement_map");
}

}  // namespace dnamamba::models
