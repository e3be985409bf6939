#include "models/card.hpp"

#include <fmt/format.h>

#include "io/error.hpp"

namespace dnamamba::models {
namespace {

// Whether the value is the second of the two that it may be.
bool is_second(const io::Json& json, const char* key, const char* first, const char* second,
               const std::string& source) {
  const io::Json& value = json.at(key);
  if (value != first && value != second) {
    throw Error(fmt::format("{}: {} is {}, which this dnamamba does not know", source, key, value.dump()));
  }
  return value == second;
}

Card parse(const io::Json& json, const std::string& source) {
  if (json.at("format_version") != kFormatVersion) {
    throw Error(fmt::format("{}: its format version is {}, and this dnamamba reads {}; install a newer dnamamba",
                            source, json.at("format_version").dump(), kFormatVersion));
  }
  is_second(json, "objective", "causal", "causal", source);
  Card card;
  if (!json.at("context").is_null()) card.context = json.at("context").get<int64_t>();
  if (card.context && *card.context < 1) throw Error(fmt::format("{}: its context must be at least 1", source));
  card.strands = is_second(json, "strand", "forward", "both", source) ? Strands::both : Strands::forward;
  if (json.contains("head")) {
    const io::Json& head = json.at("head");
    is_second(head, "task", "classification", "classification", source);
    card.pool = is_second(head, "pool", "mean", "last", source) ? Pool::last : Pool::mean;
    if (head.at("classes").size() > kMostClasses) {
      throw Error(fmt::format("{}: it has more classes than the limit of {}", source, kMostClasses));
    }
    for (const io::Json& entry : head.at("classes")) card.classes.push_back(entry.at("name"));
  }
  card.checksums = json.at("md5");
  card.provenance = json.value("provenance", io::Json::object());
  return card;
}

}  // namespace

Card Card::from_json(const io::Json& json, const std::string& source) {
  try {
    return parse(json, source);
  } catch (const io::Json::exception& failure) {
    throw Error(fmt::format("{}: it is not a dnamamba model card ({}); copy the model again", source, failure.what()));
  }
}

io::Json Card::to_json() const {
  io::Json json{{"format_version", kFormatVersion},
                {"objective", "causal"},
                {"context", context ? io::Json(*context) : io::Json()},
                {"strand", strands == Strands::both ? "both" : "forward"}};
  if (!classes.empty()) {
    json["head"] = {{"task", "classification"}, {"pool", pool == Pool::last ? "last" : "mean"}};
    for (const std::string& name : classes) json["head"]["classes"].push_back({{"name", name}});
  }
  json["md5"] = checksums;
  json["provenance"] = provenance;
  return json;
}

}  // namespace dnamamba::models
