#include "io/sequence/genome.hpp"

#include <unordered_set>

#include "io/base/checksum.hpp"
#include "io/base/error.hpp"

namespace dnamamba::io {

int64_t Genome::known_bases(const Interval& interval) const { return bases(interval).known_bases(interval.range); }

int64_t Genome::known_bases(const Intervals& intervals) const {
  int64_t count = 0;
  for (const Interval& interval : intervals) count += known_bases(interval);
  return count;
}

int64_t Genome::total_bases() const {
  int64_t count = 0;
  for (const Contig& contig : contigs) count += contig.bases.size();
  return count;
}

std::string Genome::content_checksum(size_t file) const {
  Checksum checksum;
  for (const Contig& contig : contigs) {
    if (contig.file == file) contig.bases.add_to(checksum.add(contig.name).add("\n"));
  }
  return checksum.finish();
}

ContigNames Genome::names() const {
  ContigNames all;
  for (const Contig& contig : contigs) all.add(contig.name);
  return all;
}

void Genome::require_distinct_names() const {
  std::unordered_set<std::string_view> seen;
  for (const Contig& contig : contigs) {
    if (!seen.insert(contig.name).second)
      throw Error(files[contig.file] + ": an earlier file also has a contig '" + contig.name + "'; give one reference");
  }
}

std::string Genome::some_names() const {
  constexpr size_t kShown = 3;
  std::string names;
  for (size_t i = 0; i < contigs.size() && i < kShown; ++i) names += (i == 0 ? "" : ", ") + contigs[i].name;
  return contigs.size() > kShown ? names + ", ..." : names;
}

}  // namespace dnamamba::io
