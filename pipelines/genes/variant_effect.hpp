// What a variant does to a gene, from a gene model's probabilities with each allele.
#pragma once

#include <span>
#include <string_view>

#include "io/sequence/bases.hpp"

namespace dnamamba::pipelines {

struct VariantEffect {
  float size = 0;           // from 0 to 1
  std::string_view change;  // such as donor_lost
  int64_t position = 0;     // among REF's letters
  io::Strand strand = io::Strand::forward;
};

// An allele with the same flanks as the other, and a row of both strands' columns for each letter.
struct AlleleValues {
  std::string_view letters;
  std::span<const float> rows;
};

// How far to either side of a variant its effects are looked for.
inline constexpr int64_t kEffectReach = 100;

// What other amino acids count for, whichever they are: more than a silent change, and less than a likely fault.
inline constexpr float kInFrameEffect = 0.15F;

// The largest of its changes. docs/guides/variants.md defines them.
VariantEffect largest_effect(const AlleleValues& ref, const AlleleValues& alt);

}  // namespace dnamamba::pipelines
