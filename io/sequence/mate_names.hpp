// The one rule by which two reads' names say that they are mates.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/sequence/record.hpp"

namespace dnamamba::io {

enum class MateEvidence : uint8_t {
  stated,         // /1 and /2, SRA's read numbers, or the numbers in Illumina's comments
  same_name,      // and nothing more
  other_numbers,  // such as _1 and _2, which may also count single reads
  same_number,    // both claim to be the same mate
};

struct MateNames {
  std::string shared;
  MateEvidence evidence = MateEvidence::same_name;
  bool are_swapped = false;  // the second has the lower number
};

// Empty unless the names are equal, or differ only in a mate's number.
std::optional<MateNames> match_mate_names(const Record& first, const Record& second);

// Such as SRR000001.7, which no other spot of any run has.
bool is_sra_spot(std::string_view name);

// Without a final /1 or /2.
std::string_view without_mate_suffix(std::string_view name);

}  // namespace dnamamba::io
