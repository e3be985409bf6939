#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "io/sequence/genome.hpp"

namespace dnamamba::test {

inline io::Bases bases_of(const std::string& letters) {
  io::Bases bases;
  EXPECT_EQ(bases.append(letters), std::string::npos);
  return bases;
}

inline std::vector<io::Token> tokens_of(const std::string& letters) {
  std::vector<io::Token> tokens(letters.size());
  bases_of(letters).write_tokens({0, std::ssize(letters)}, io::Strand::forward, tokens.data());
  return tokens;
}

inline std::string letters_of(const io::Bases& bases, io::Range range, io::Strand strand = io::Strand::forward) {
  std::vector<io::Token> tokens(range.length());
  bases.write_tokens(range, strand, tokens.data());
  std::string letters;
  for (const io::Token token : tokens) letters += "ACGTN"[token - io::kTokenA];
  return letters;
}

inline std::string letters_of(const io::Bases& bases) { return letters_of(bases, {0, bases.size()}); }

// One file with these names and letters.
inline io::Genome genome_of(const std::vector<std::pair<std::string, std::string>>& contigs) {
  io::Genome genome{{"genome.fa"}, {}};
  for (const auto& [name, letters] : contigs) genome.contigs.push_back({name, bases_of(letters)});
  return genome;
}

}  // namespace dnamamba::test
