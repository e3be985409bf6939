#include "io/sequence/lineage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "io/base/error.hpp"
#include "io/base/line_reader.hpp"

namespace dnamamba::io {

std::optional<size_t> main_rank(std::string_view rank) {
  if (rank == "superkingdom" || rank == "acellular root") return 0;
  const auto* found = std::ranges::find(kMainRanks, rank);
  return found == kMainRanks.end() ? std::nullopt : std::optional<size_t>(found - kMainRanks.begin());
}

Lineage parse_gtdb_lineage(std::string_view text) {
  static const std::regex form(R"(\s*([dkpcofgs])__(.*?)\s*)");
  Lineage lineage;
  for (const std::string_view field : split_fields(text, ";")) {
    std::match_results<std::string_view::const_iterator> match;
    const bool has_form = std::regex_match(field.begin(), field.end(), match, form);
    const auto* rank = std::ranges::find(kMainRanks, has_form ? *match[1].first : ' ', &std::string_view::front);
    if (!has_form || (!lineage.empty() && main_rank(*rank) <= main_rank(lineage.back().rank)))
      throw Error(fmt::format("'{}' is not a lineage as GTDB writes them, such as d__Bacteria;p__Bacillota", text));
    if (match[2].length() == 0) break;
    // A name that was pasted from a page must still match the model's.
    static const std::regex blanks("(?: |\xc2\xa0)+");
    lineage.push_back({.name = std::regex_replace(match[2].str(), blanks, " "), .rank = std::string(*rank)});
  }
  if (lineage.empty()) throw Error("its lineage names no taxon; write at least the domain, such as d__Bacteria");
  return lineage;
}

Lineage lineage_from_name(const std::string& organism, int64_t taxid) {
  // A name in brackets is of a species that is known to be in the wrong genus.
  static const std::regex binomial(R"(((?:Candidatus )?[A-Z][a-z]+|\[[A-Z][a-z]+\]) ([a-z-]+\.?)( .*)?)");
  static const std::regex no_binomial(R"(virus|viroid|phage\b|\b(?:bacterium|archaeon|symbiont|endosymbiont)\b)");
  std::smatch match;
  if (std::regex_search(organism, no_binomial) || !std::regex_match(organism, match, binomial))
    return {{.name = organism, .taxid = taxid, .rank = "species"}};
  const std::string species = match[2].str().ends_with('.') ? organism : match[1].str() + ' ' + match[2].str();
  Lineage lineage{{.name = species, .taxid = species == organism ? taxid : 0, .rank = "species"}};
  if (organism[0] != '[') lineage.insert(lineage.begin(), {.name = match[1], .rank = "genus"});
  return lineage;
}

}  // namespace dnamamba::io
