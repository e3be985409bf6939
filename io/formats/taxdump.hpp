// NCBI's taxonomy: the folder with nodes.dmp, names.dmp and perhaps merged.dmp.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "io/sequence/lineage.hpp"

namespace dnamamba::io {

// The files of it that exist. Throws unless it is such a folder.
std::vector<std::string> taxdump_files(const std::filesystem::path& folder);

// Those of the taxids that it knows, under an old number too. A lineage has the main ranks and ends with the taxid's
// own taxon, or with the species of a strain.
std::map<int64_t, Lineage> read_lineages(const std::filesystem::path& folder, const std::set<int64_t>& taxids);

}  // namespace dnamamba::io
