#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/base/json.hpp"

namespace dnamamba::models {

// Checked reads from one object of a config.json. Both arguments must outlive it.
class Settings {
 public:
  Settings(const io::Json& json, const std::string& source) : json_(json), source_(source) {}

  // A key that is absent, or "auto", gives the fallback.
  [[nodiscard]] int64_t size(const std::string& key, std::optional<int64_t> fallback, int64_t least,
                             int64_t most) const;
  [[nodiscard]] bool flag(const std::string& key) const;
  [[nodiscard]] io::Json object(const std::string& key) const;
  // The first of the allowed values if the key is absent.
  // NOLINTNEXTLINE(modernize-use-nodiscard): it also serves as a check alone
  io::Json one_of(const std::string& key, const std::vector<io::Json>& allowed) const;

  // Any other key might change what the model computes. A `fixed` key may have only that value.
  void allow_only(std::initializer_list<std::string_view> keys,
                  const std::map<std::string, io::Json>& fixed = {}) const;
  void require(bool holds, std::string_view rule) const;

 private:
  const io::Json& json_;
  const std::string& source_;
};

}  // namespace dnamamba::models
