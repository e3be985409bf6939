#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace dnamamba::reference {

// The lexicographically smaller of a k-mer and its reverse complement.
inline std::string canonical(const std::string& kmer) {
  std::string other(kmer.rbegin(), kmer.rend());
  for (char& letter : other) letter = "TGCAN"[std::string_view("ACGTN").find(letter)];
  return std::min(kmer, other);
}

// For each canonical k-mer, the genomes that hold it, once for each time that they do.
inline std::map<std::string, std::multiset<size_t>> kmer_holders(const std::vector<std::string>& genomes, size_t k) {
  std::map<std::string, std::multiset<size_t>> holders;
  for (size_t genome = 0; genome < genomes.size(); ++genome) {
    for (size_t start = 0; start + k <= genomes[genome].size(); ++start)
      holders[canonical(genomes[genome].substr(start, k))].insert(genome);
  }
  return holders;
}

}  // namespace dnamamba::reference
