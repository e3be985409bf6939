// A folder of genomes from NCBI's `datasets download genome`, once unzipped.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dnamamba::io {

struct Assembly {
  std::string accession, organism;
  int64_t taxid = 0;
  std::vector<std::string> files;
};

// The folder may be the one that the archive was unzipped in, or either of the two below it. GenBank's copy of an
// assembly is left out where RefSeq's is there too.
std::vector<Assembly> list_assemblies(const std::filesystem::path& folder);

}  // namespace dnamamba::io
