#include "io/formats/big_wig_reader.hpp"

#include <bigWig.h>
#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <mutex>

#include "io/base/error.hpp"
#include "io/base/files.hpp"
#include "io/base/owned.hpp"

namespace dnamamba::io {

struct BigWigReader::File {
  Owned<bigWigFile_t, bwClose> track;
  std::mutex mutex;
};

BigWigReader::BigWigReader(const std::string& path, const Genome& genome)
    : path_(path), file_(std::make_shared<File>()), names_(genome.contigs.size()) {
  check_rereadable_inputs({path}, "bigWig");
  // libBigWig would take a name that starts with http: for an address.
  const std::string local = std::filesystem::absolute(path);
  if (bwIsBigWig(local.c_str(), nullptr) != 1)
    throw Error(path + ": it is not bigWig; bedGraphToBigWig and wigToBigWig make one from text");
  file_->track.reset(bwOpen(local.c_str(), nullptr, "r"));
  if (!file_->track) throw Error(path + ": it is truncated or damaged; copy the file again");

  ContigNames ours = genome.names();
  const chromList_t& theirs = *file_->track->cl;
  bool shares_any = false;
  for (int64_t i = 0; i < theirs.nKeys; ++i) {
    const std::optional<size_t> index = theirs.chrom[i] != nullptr ? ours.find_index(theirs.chrom[i]) : std::nullopt;
    if (!index) continue;
    const int64_t length = genome.contigs[*index].bases.size();
    if (theirs.len[i] != length) {
      throw Error(fmt::format("{}: its '{}' has {} bases, and the genome's {}; is it another assembly?", path,
                              theirs.chrom[i], theirs.len[i], length));
    }
    names_[*index] = theirs.chrom[i];
    shares_any = true;
  }
  if (!shares_any) {
    throw Error(fmt::format("{}: none of its contigs is in the genome, which has {}; use the same names in both", path,
                            genome.some_names()));
  }
}

double BigWigReader::lowest_value() const { return file_->track->hdr->minVal; }

std::vector<TrackFile::Value> BigWigReader::values(const Interval& interval) const {
  const std::scoped_lock lock(file_->mutex);
  const Owned<bwOverlappingIntervals_t, bwDestroyOverlappingIntervals> found(bwGetOverlappingIntervals(
      file_->track.get(), names_[interval.contig].c_str(), static_cast<uint32_t>(interval.range.start),
      static_cast<uint32_t>(interval.range.end)));
  if (!found) throw Error(path_ + ": it is truncated or damaged; copy the file again");
  std::vector<TrackFile::Value> all;
  for (uint32_t i = 0; i < found->l; ++i) {
    if (std::isfinite(found->value[i])) all.push_back({{found->start[i], found->end[i]}, found->value[i]});
  }
  return all;
}

}  // namespace dnamamba::io
