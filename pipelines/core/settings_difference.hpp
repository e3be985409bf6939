#pragma once

#include <fmt/core.h>

#include <string>

#include "io/base/json.hpp"

namespace dnamamba::pipelines {

// Stored work may go on only under the settings that it began with. Both objects are keyed by an option, or by what to
// call a difference. Returns how the stored ones first differ, to follow "started with", or nothing if they do not.
inline std::string settings_difference(const io::Json& stored, const io::Json& wanted) {
  io::Json either = wanted;
  either.update(stored);
  for (const auto& [key, unused] : either.items()) {
    const io::Json before = stored.value(key, io::Json("unset")), now = wanted.value(key, io::Json("unset"));
    if (before == now) continue;
    return key.starts_with("--") ? fmt::format("{} {}, not {}", key, before.dump(), now.dump())
                                 : "a difference in its " + key;
  }
  return {};
}

}  // namespace dnamamba::pipelines
