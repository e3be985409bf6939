#include "models/format/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"

namespace dnamamba::models {

int64_t Settings::size(const std::string& key, std::optional<int64_t> fallback, int64_t least, int64_t most) const {
  const io::Json value = json_.value(key, io::Json("auto"));
  if (value == "auto") {
    require(fallback.has_value(), fmt::format("it has no {}, so it is not a mamba_ssm model", key));
    return *fallback;
  }
  require(value.is_number_integer() && value >= least && value <= most,
          fmt::format("{} is {}, but dnamamba takes {} to {}", key, value.dump(), least, most));
  return value;
}

bool Settings::flag(const std::string& key) const { return one_of(key, {false, true}); }

io::Json Settings::object(const std::string& key) const {
  io::Json value = json_.value(key, io::Json::object());
  require(value.is_object(), key + " is not a JSON object");
  return value;
}

io::Json Settings::one_of(const std::string& key, const std::vector<io::Json>& allowed) const {
  io::Json value = json_.value(key, allowed.front());
  require(std::find(allowed.begin(), allowed.end(), value) != allowed.end(),
          fmt::format("{} is {}, but dnamamba runs only {}", key, value.dump(), io::Json(allowed).dump()));
  return value;
}

void Settings::allow_only(std::initializer_list<std::string_view> keys,
                          const std::map<std::string, io::Json>& fixed) const {
  for (const auto& [key, value] : fixed) one_of(key, std::vector<io::Json>(1, value));
  for (const auto& [key, value] : json_.items()) {
    require(fixed.contains(key) || std::find(keys.begin(), keys.end(), key) != keys.end(),
            "this dnamamba cannot run a model that sets " + key);
  }
}

void Settings::require(bool holds, std::string_view rule) const {
  if (!holds) throw Error(fmt::format("{}: {}", source_, rule));
}

}  // namespace dnamamba::models
