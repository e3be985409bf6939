// A token with the bases before it in one integer: the input of a model with k-mer tables.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "io/sequence/bases.hpp"

namespace dnamamba::models {

inline constexpr int64_t kLongestKmer = 10, kWidestKmerTable = 256, kLongestPatch = 256;

struct KmerShape {
  std::vector<int64_t> lengths;  // rising; empty for a model without tables
  int64_t width = 16;            // of each table
  int64_t patch = 1;             // the bases that make one row
  bool frames = false;           // whether a base is also told its position modulo 3

  bool operator==(const KmerShape&) const = default;

  [[nodiscard]] bool is_valid() const {
    return !lengths.empty() && lengths.front() >= 2 && lengths.back() <= kLongestKmer && width >= 1 &&
           width <= kWidestKmerTable && patch >= 1 && patch <= kLongestPatch && (!frames || patch == 1) &&
           std::adjacent_find(lengths.begin(), lengths.end(), std::greater_equal()) == lengths.end();
  }
};

// From the lowest bits: the token, how many bases in a row up to here are known, and those at two bits each. Two more
// bits are left for what an index says of the k-mer that ends here, or for the frame.
class KmerCoder {
 public:
  static constexpr int kKnownShift = 4, kBasesShift = 8, kFieldMask = 15, kHitShift = 28;

  int32_t operator()(io::Token token) {
    known_ = token == io::kTokenN ? 0 : std::min<int32_t>(known_ + 1, kLongestKmer);
    bases_ = (bases_ * 4 + (token - io::kTokenA) % 4) & ((1 << 2 * kLongestKmer) - 1);
    return token | known_ << kKnownShift | bases_ << kBasesShift;
  }

 private:
  int32_t known_ = 0, bases_ = 0;
};

}  // namespace dnamamba::models
