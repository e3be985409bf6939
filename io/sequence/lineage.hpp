#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "io/sequence/taxonomy.hpp"

namespace dnamamba::io {

// From below the root down to one taxon. Their `parent`s are not set.
using Lineage = std::vector<Taxon>;

inline constexpr std::array<std::string_view, 8> kMainRanks{"domain", "kingdom", "phylum", "class",
                                                            "order",  "family",  "genus",  "species"};

// Its place in kMainRanks. NCBI has had three words for the highest.
std::optional<size_t> main_rank(std::string_view rank);

// From GTDB's form, d__Bacteria;p__Bacillota and so on, up to the first rank without a name. Throws Error for any
// other.
Lineage parse_gtdb_lineage(std::string_view text);

// The genus and species, where an organism's name starts with a binomial. Otherwise it is a species as it stands. Only
// a species that has the whole name takes the taxid, which is else a strain's.
Lineage lineage_from_name(const std::string& organism, int64_t taxid);

}  // namespace dnamamba::io
