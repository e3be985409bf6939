// What a sequencer adds to a read, and a classifier should not see. docs/classify.md gives the rules.
#pragma once

#include <string_view>

#include "io/sequence/bases.hpp"

namespace dnamamba::io {

struct Screened {
  Range kept;
  std::string_view artefact;  // why nothing is worth keeping, or empty
};

// Cuts adapters and poly-G and poly-A tails from a short read. Its reverse complement keeps the same bases.
Screened screen_read(const Bases& read);

// Part of a record has no ends to cut, but may be all one base.
Screened screen_window(const Bases& record, Range window);

// "low_complexity" for a tandem repeat of a short unit, "bisulfite" for converted DNA, and else empty. The composition
// of neither says where it is from. Real genomes have stretches like both, so this is for those that match none.
std::string_view misleading_composition(const Bases& bases, Range range);

}  // namespace dnamamba::io
