#pragma once

#include <htslib/kstring.h>

#include <cstdlib>
#include <string>

#include "io/base/owned.hpp"

namespace dnamamba::io {

// Runs an htslib look-up that fills a kstring; empty if it finds nothing.
template <class Find>
std::string found_text(const Find& find) {
  kstring_t text = KS_INITIALIZE;
  const bool found = find(&text) == 0;
  const Owned<char, std::free> owner(text.s);
  return found && text.s != nullptr ? text.s : "";
}

}  // namespace dnamamba::io
