// A sample of sequences' k-mers, which tells how much of other sequence is the same where that is too long to align, or
// is no longer at hand.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/sequence/genome.hpp"

namespace dnamamba::io {

// The lowest hashes of the 21-mers of both strands, as in MinHash.
class Sketch {
 public:
  static constexpr size_t kStoredSize = size_t{1} << 14U;

  Sketch(const Genome& genome, const Intervals& intervals, size_t most_hashes = kStoredSize);
  // Reads the text of one of the stored size.
  explicit Sketch(const std::string& path);

  // The share of those intervals' distinct k-mers that it has. Empty if too few of them are sampled.
  [[nodiscard]] std::optional<double> share_of(const Genome& genome, const Intervals& intervals) const;
  [[nodiscard]] std::string text() const;

 private:
  void add(const Genome& genome, const Intervals& intervals);
  void keep_lowest();

  std::vector<uint64_t> hashes_;  // sorted
  size_t most_hashes_ = kStoredSize;
  uint64_t ceiling_ = UINT64_MAX;  // it has every hash up to this
};

}  // namespace dnamamba::io
