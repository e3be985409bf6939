#include "io/sequence/mate_names.hpp"

#include <algorithm>

namespace dnamamba::io {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit_at(std::string_view name, size_t at) { return at < name.size() && name[at] >= '0' && name[at] <= '9'; }

bool is_sra_accession(std::string_view name) {
  return name.size() > 3 && (name.starts_with("SRR") || name.starts_with("ERR") || name.starts_with("DRR")) &&
         name.find_first_not_of(kDigits, 3) == std::string_view::npos;
}

MateNames of_equal_names(const Record& first, const Record& second) {
  const int one = first.mate.commented, other = second.mate.commented;
  if (one != 0 && other != 0)
    return {first.id, one == other ? MateEvidence::same_number : MateEvidence::stated, one > other};
  return {first.id, without_mate_suffix(first.id) == first.id ? MateEvidence::same_name : MateEvidence::same_number};
}

// Whether the digit at that place can only be a mate's. PacBio's names have the well's number between two slashes.
bool states_mate(std::string_view name, size_t at) {
  if (at == 0) return false;
  if (name[at - 1] == '/') return name.find('/', at) == std::string_view::npos;
  return name[at - 1] == '.' && is_sra_spot(name.substr(0, at - 1));
}

// Leaves `read` of `read_R`, `read/` and the like.
void drop_separator(std::string& name) {
  const auto ends_in = [&](std::string_view letters, size_t back) {
    return name.size() > back && letters.find(name[name.size() - back]) != std::string_view::npos;
  };
  if (ends_in("Rr", 1) && ends_in("/._-:", 2)) name.pop_back();
  if (ends_in("/._-:", 1)) name.pop_back();
}

}  // namespace

bool is_sra_spot(std::string_view name) {
  const size_t dot = name.find('.');
  return dot != std::string_view::npos && is_sra_accession(name.substr(0, dot)) && is_digit_at(name, dot + 1) &&
         name.find_first_not_of(kDigits, dot + 1) == std::string_view::npos;
}

std::string_view without_mate_suffix(std::string_view name) {
  return name.ends_with("/1") || name.ends_with("/2") ? name.substr(0, name.size() - 2) : name;
}

std::optional<MateNames> match_mate_names(const Record& first, const Record& second) {
  const std::string_view one = first.id, other = second.id;
  if (one == other) return of_equal_names(first, second);
  if (one.size() != other.size()) return std::nullopt;
  const size_t place = std::mismatch(one.begin(), one.end(), other.begin()).first - one.begin();
  const auto [low, high] = std::minmax(one[place], other[place]);
  if (low < '1' || high > '4') return std::nullopt;

  MateNames names{.evidence = MateEvidence::other_numbers, .are_swapped = one[place] == high};
  for (size_t at = 0; at < one.size(); ++at) {
    if (one[at] == other[at]) {
      names.shared += one[at];
      continue;
    }
    const bool stands_alone = !is_digit_at(one, at - 1) && !is_digit_at(one, at + 1);
    const bool is_spot = at > 0 && is_sra_accession(one.substr(0, at - 1));
    if (one[at] != one[place] || other[at] != other[place] || !stands_alone || is_spot) return std::nullopt;
    if (states_mate(one, at)) names.evidence = MateEvidence::stated;
    drop_separator(names.shared);
  }
  if (names.evidence == MateEvidence::stated) return names;
  // Files that are one read out of step have 1 and 2, and then 2 and 3. Where the comments number the mates, a
  // difference in the names is one of position.
  if (low != '1' || (first.mate.commented != 0 && one.find(':') != std::string_view::npos)) return std::nullopt;
  return names;
}

}  // namespace dnamamba::io
