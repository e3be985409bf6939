// What a sequencer adds to a read, and a classifier should not hear. docs/classify.md gives the rules.
#pragma once

#include <string_view>

#include "io/sequence/bases.hpp"

namespace dnamamba::io {

struct Screened {
  Range kept;
  std::string_view artefact;  // why nothing is worth keeping, or empty
};

// Cuts adapters and a poly-G tail from a short read. Its reverse complement keeps the same bases.
Screened screen_read(const Bases& read);

// Part of a record has no ends to cut, but may be all one base.
Screened screen_window(const Bases& record, Range window);

}  // namespace dnamamba::io
