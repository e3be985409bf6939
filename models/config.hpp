// A backbone's shape, as mamba_ssm's config.json states it.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "io/json.hpp"

namespace dnamamba::models {

inline constexpr int64_t kMostLayers = 256;
inline constexpr int64_t kMostWidth = 4096;

struct Config {
  int64_t layers = 0;
  int64_t width = 0;
  int64_t vocabulary_rows = 16;
  io::Json ssm = io::Json::object();  // ssm_cfg: "layer" names the mixer, which reads the rest
  std::string source = "the model";   // for messages

  // Refuses what no block of ours computes, rather than compute something else.
  static Config from_json(const io::Json& json, const std::string& source);
  [[nodiscard]] io::Json to_json() const;

  // A whole number of ssm_cfg from 1 to `most`.
  [[nodiscard]] int64_t ssm_size(const std::string& key, int64_t fallback, int64_t most) const;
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
