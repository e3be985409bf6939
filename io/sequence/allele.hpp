#pragma once

#include <string>

#include "io/sequence/bases.hpp"

namespace dnamamba::io {

// The bases that replace a stretch of a contig.
struct Allele {
  Range site;
  std::string letters;

  bool operator==(const Allele&) const = default;
};

// The one spelling of an edit, as `bcftools norm` gives it: trimmed, left-aligned, and for an insertion or a deletion
// with the base before it, or at the contig's start the one after. Neither the site nor the letters may be empty.
Allele normal_form(const Bases& contig, Allele allele);

}  // namespace dnamamba::io
