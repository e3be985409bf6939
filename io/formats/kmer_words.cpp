#include "io/formats/kmer_words.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {
namespace {

using Words = std::vector<std::string_view>;

bool words_overlap(const Words& words, size_t stride) {
  const auto breaks = [&](std::string_view word, std::string_view next) {
    return word.size() != next.size() || word.size() <= stride || !next.starts_with(word.substr(stride));
  };
  return std::ranges::adjacent_find(words, breaks) == words.end();
}

// The shortest stride at which the words overlap, or 0 for none.
// GenBank's blocks of ten overlap too where a short unit repeats, but then few differ.
size_t stride_of(const Words& words) {
  constexpr size_t kShortestBlock = 10;
  if (words[0].size() >= kShortestBlock &&
      std::set<std::string_view>(words.begin(), words.end()).size() < words[0].size())
    return 0;
  for (size_t stride = 1; stride < words[0].size(); ++stride) {
    if (words_overlap(words, stride)) return stride;
  }
  return 0;
}

}  // namespace

std::optional<std::string> KmerWords::sequence_in(std::string cell) {
  constexpr size_t kConvincingBases = 12, kLikelyBases = 4;
  const Words words = split_fields(cell, kBlanks);
  if (words.size() < 2) return cell;
  size_t stride = stride_.value_or(0);
  if (stride > 0 && !words_overlap(words, stride)) return std::nullopt;
  if (stride == 0) {
    stride = stride_of(words);
    const size_t shared = (words[0].size() - stride) * (words.size() - 1);
    const bool repeats = std::ranges::count(words, words[0]) == std::ssize(words);
    if (stride == 0 || (shared >= kConvincingBases && !repeats)) {
      stride_ = stride;
    } else if (stride_ || stride > 1 || shared < kLikelyBases) {
      stride = 0;
    }
  }
  if (stride == 0) return cell;
  std::string sequence(words[0]);
  for (size_t i = 1; i < words.size(); ++i) sequence += words[i].substr(words[i].size() - stride);
  return sequence;
}

}  // namespace dnamamba::io
