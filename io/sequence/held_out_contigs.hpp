#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace dnamamba::io {

// Whole contigs whose sizes add up to about what is wanted, or none if no choice comes near. They are autosomes, in the
// order of a hash of their names: sex chromosomes, organelles and unplaced scaffolds are unlike the rest of a genome.
std::set<std::string> choose_held_out_contigs(const std::map<std::string, int64_t>& sizes, int64_t wanted);

}  // namespace dnamamba::io
