// dnamamba.json: what a model is for and where it came from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/json.hpp"
#include "io/taxonomy.hpp"
#include "models/calibration.hpp"
#include "models/kmer_codes.hpp"

namespace dnamamba::models {

inline constexpr int kFormatVersion = 1;
inline constexpr size_t kMostClasses = 65536;

enum class Strands : uint8_t { forward, both };
enum class Pool : uint8_t { mean, last };

struct Card {
  std::optional<int64_t> context;  // the trained length
  Strands strands = Strands::both;
  KmerShape kmers;
  Pool pool = Pool::mean;
  std::vector<std::string> classes;  // empty without a head
  bool decoy = false;                // whether the head has one more output, for random sequence
  std::vector<io::Taxon> taxa;       // what is known of the classes and their ancestors
  Calibration both_strands, forward_strand;
  std::map<std::string, std::string> checksums;  // MD5 by file name
  io::Json provenance = io::Json::object();

  [[nodiscard]] io::Taxonomy taxonomy() const { return {classes, taxa}; }

  static Card from_json(const io::Json& json, const std::string& source);
  [[nodiscard]] io::Json to_json() const;
};

}  // namespace dnamamba::models
