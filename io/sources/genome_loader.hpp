#pragma once

#include "io/sequence/genome.hpp"

namespace dnamamba::io {

// A file without bases, or with two contigs of one name, is an error.
Genome load_genome(const std::vector<std::string>& paths, const std::string& reference = {});

}  // namespace dnamamba::io
