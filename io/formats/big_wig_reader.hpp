#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/formats/track_file.hpp"
#include "io/sequence/genome.hpp"

namespace dnamamba::io {

// A bigWig file's values along the contigs of a genome. Several threads may read at once.
class BigWigReader {
 public:
  // Throws if the file shares no contig with the genome, or gives one another length.
  BigWigReader(const std::string& path, const Genome& genome);

  [[nodiscard]] bool has_contig(size_t contig) const { return !names_[contig].empty(); }
  [[nodiscard]] double lowest_value() const;
  // Those that overlap the interval, uncut. None is NaN or infinite.
  [[nodiscard]] std::vector<TrackFile::Value> values(const Interval& interval) const;

 private:
  struct File;

  std::string path_;
  std::shared_ptr<File> file_;
  std::vector<std::string> names_;  // as the file spells each contig, or empty
};

}  // namespace dnamamba::io
