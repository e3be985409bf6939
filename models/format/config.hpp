// A backbone's shape, as mamba_ssm's config.json states it.
#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

#include "models/format/settings.hpp"

namespace dnamamba::models {

inline constexpr int64_t kTokens = 12, kVocabularyRows = 16;
inline constexpr int64_t kMostLayers = 256;
inline constexpr int64_t kMostWidth = 4096;
inline constexpr int64_t kMostExpansion = 8;
inline constexpr int64_t kMostMlpWidth = kMostExpansion * kMostWidth;
inline constexpr int64_t kMostMimoRank = 16;
inline constexpr int64_t kMostStates = 256, kMostSymbols = 256;

struct Config {
  int64_t layers = 0;
  int64_t width = 0;
  int64_t vocabulary_rows = kVocabularyRows;
  bool reads_dna = true;              // false for the alphabet of a study
  io::Json ssm = io::Json::object();  // ssm_cfg: "layer" names the mixer, which reads the rest
  int64_t mlp_width = 0;              // 0 for none
  std::set<int64_t> attention_layers;
  io::Json attention = io::Json::object();
  std::string source = "the model";  // for messages

  // These are Caduceus's, under its keys.
  bool bidirectional = false;   // and so trained on masked bases
  bool tied_directions = true;  // which then share their projections in and out
  bool equivariant = false;     // it reads both strands, so a reverse complement gives the mirrored result
  bool flips_residual = false;  // it reverses positions and channels before each layer, as Caduceus-PS does

  // A bidirectional model whose layers each read one way, every second one backwards.
  bool alternating = false;

  // Refuses what no block of ours computes, rather than compute something else.
  static Config from_json(const io::Json& json, const std::string& source);
  [[nodiscard]] io::Json to_json() const;

  [[nodiscard]] Settings ssm_settings() const { return {ssm, source}; }
};

struct Preset {
  std::string_view name;
  int64_t layers, width;
};

inline constexpr std::array<Preset, 7> kPresets{{{"250k", 8, 64},
                                                 {"700k", 10, 96},
                                                 {"1.4m", 12, 128},
                                                 {"3.5m", 14, 192},
                                                 {"7m", 16, 256},
                                                 {"19m", 20, 384},
                                                 {"40m", 24, 512}}};
inline constexpr std::string_view kDefaultPreset = "1.4m";

}  // namespace dnamamba::models
