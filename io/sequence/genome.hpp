#pragma once

#include <string>
#include <vector>

#include "io/sequence/bases.hpp"
#include "io/sequence/contig_names.hpp"

namespace dnamamba::io {

struct Contig {
  std::string name;
  Bases bases;
  size_t file = 0;
};

// Part of one contig.
struct Interval {
  size_t contig = 0;
  Range range;

  bool operator==(const Interval&) const = default;
};

using Intervals = std::vector<Interval>;

// The contigs of one or more files, in memory at two bits a base.
struct Genome {
  std::vector<std::string> files;
  std::vector<Contig> contigs;

  [[nodiscard]] const Bases& bases(const Interval& interval) const { return contigs[interval.contig].bases; }
  [[nodiscard]] int64_t known_bases(const Interval& interval) const;
  [[nodiscard]] int64_t known_bases(const Intervals& intervals) const;
  [[nodiscard]] int64_t total_bases() const;

  // Of a file's names and bases: the same however it is wrapped, cased or compressed.
  [[nodiscard]] std::string content_checksum(size_t file) const;
  [[nodiscard]] ContigNames names() const;
  // Throws if two files have a contig of one name, where another file must refer to contigs by name.
  void require_distinct_names() const;
  // The first few, for messages.
  [[nodiscard]] std::string some_names() const;
};

}  // namespace dnamamba::io
