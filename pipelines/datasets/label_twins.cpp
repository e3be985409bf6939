#include "pipelines/datasets/label_twins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "io/base/text.hpp"
#include "io/base/units.hpp"
#include "io/sequence/taxonomy.hpp"

namespace dnamamba::pipelines {
namespace {

// Lowers the case of a word in capitals, or that starts with one. Short ones stay, as acronyms such as LINE and SINE.
std::string as_word(std::string label) {
  constexpr size_t kLongestAcronym = 4;
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  const bool is_in_capitals = std::ranges::all_of(label, is_capital);
  if (label.size() > kLongestAcronym && (is_in_capitals || std::none_of(label.begin() + 1, label.end(), is_capital)))
    return io::lower_case(label);
  return label;
}

// One lower-case letter added, lost, changed or swapped with its neighbour. Digits, capitals and a last letter after a
// separator tell real classes apart, as in H3K4me1, LumA and type_b.
bool is_one_typo_apart(std::string_view one, std::string_view other) {
  constexpr size_t kShortestWord = 4;
  const bool is_word = std::max(one.size(), other.size()) >= kShortestWord;
  // The letters before an acronym name a kind, as in mRNA and rRNA.
  const auto starts_acronym = [](char letter, char next) {
    return std::islower(static_cast<unsigned char>(letter)) != 0 && std::isupper(static_cast<unsigned char>(next)) != 0;
  };
  if (std::ranges::adjacent_find(one, starts_acronym) != one.end()) return false;
  const size_t same = std::ranges::mismatch(one, other).in1 - one.begin();
  if (same > 0 && same + 1 == one.size() && std::string_view(" _-").find(one[same - 1]) != std::string_view::npos)
    return false;
  one.remove_prefix(same);
  other.remove_prefix(same);
  for (; !one.empty() && !other.empty() && one.back() == other.back(); other.remove_suffix(1)) one.remove_suffix(1);
  const auto is_lower_case = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const bool is_swap = one.size() == 2 && other.size() == 2 && one[0] == other[1] && one[1] == other[0];
  return (is_swap || (is_word && one.size() <= 1 && other.size() <= 1)) && std::ranges::all_of(one, is_lower_case) &&
         std::ranges::all_of(other, is_lower_case);
}

[[noreturn]] void fail_as_twin(const LabelledRows& table, const LabelCount& rare, const LabelCount& common) {
  table.fail(
      rare.first_row,
      fmt::format("the label '{}' ({}) is nearly '{}' ({}); spell them alike, or give --exact-labels if they are two",
                  rare.name, io::count_of(rare.rows, "row"), common.name, io::count_of(common.rows, "row")));
}

}  // namespace

void refuse_label_twins(const LabelledRows& table, const std::vector<LabelCount>& labels) {
  constexpr int64_t kTimesCommoner = 10, kMostMistypedRows = 5;
  std::vector<LabelCount> ranked = labels;
  std::ranges::sort(ranked, {}, [](const LabelCount& label) { return std::pair(-label.rows, label.first_row); });
  std::map<std::string, const LabelCount*> by_key;
  for (const LabelCount& label : ranked) {
    const LabelCount* first = by_key.emplace(io::label_key(label.name), &label).first->second;
    if (first != &label) fail_as_twin(table, label, *first);
    for (auto common = ranked.begin(); label.rows <= kMostMistypedRows && common->rows >= kTimesCommoner * label.rows;
         ++common) {
      if (is_one_typo_apart(as_word(label.name), as_word(common->name))) fail_as_twin(table, label, *common);
    }
  }
}

}  // namespace dnamamba::pipelines
