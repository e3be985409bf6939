// dnamamba.json: what a model is for and where it came from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/json.hpp"

namespace dnamamba::models {

inline constexpr int kFormatVersion = 1;
inline constexpr size_t kMostClasses = 65536;

enum class Strands : uint8_t { forward, both };
enum class Pool : uint8_t { mean, last };

struct Card {
  std::optional<int64_t> context;  // the trained length
  Strands strands = Strands::both;
  Pool pool = Pool::mean;
  std::vector<std::string> classes;              // empty without a head
  std::map<std::string, std::string> checksums;  // MD5 by file name
  io::Json provenance = io::Json::object();

  static Card from_json(const io::Json& json, const std::string& source);
  [[nodiscard]] io::Json to_json() const;
};

}  // namespace dnamamba::models
