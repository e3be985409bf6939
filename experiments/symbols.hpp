#pragma once

#include <algorithm>
#include <vector>

#include "io/sequence/bases.hpp"

namespace dnamamba::experiments {

// A sequence over an alphabet other than DNA's, of at most 256 symbols.
struct Symbols {
  static constexpr int16_t kAnything = -1;

  std::vector<io::Token> shown;
  std::vector<int16_t> wanted;  // the target at each position, or kAnything for none

  explicit Symbols(int64_t length, io::Token filler = 0) : shown(length, filler), wanted(length, kAnything) {}

  [[nodiscard]] int64_t wanted_in(io::Range range) const {
    return range.length() - std::count(wanted.begin() + range.start, wanted.begin() + range.end, kAnything);
  }
};

}  // namespace dnamamba::experiments
