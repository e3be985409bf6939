#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/sequence/fragment.hpp"
#include "io/sources/sequence_files.hpp"

namespace dnamamba::io {

enum class Pairing : uint8_t {
  none,
  found,        // by SAM's flags, or by the names of neighbours
  interleaved,  // every two records
  two_files,
};

// One file, or the two that hold the mates of each pair.
struct ReadFiles {
  std::string path;
  Pairing pairing = Pairing::none;
  std::string mate_path;
};

std::vector<ReadFiles> each_alone(const std::vector<std::string>& paths, Pairing pairing = Pairing::none);

// Of the files whose mates are to be found, joins any two that start with the mates of one pair. Pipes are not looked
// at.
std::vector<ReadFiles> with_mate_files_joined(std::vector<ReadFiles> files);

// The fragments of one sample's files, in order. Each file is opened when its turn comes.
class FragmentReader {
 public:
  // With enough threads it reads ahead, so its counts are then known only at the end.
  FragmentReader(std::vector<ReadFiles> files, const std::string& reference, Originals originals = Originals::dropped,
                 int64_t threads = 1);

  std::optional<Fragment> next();
  // It must not outlive this.
  [[nodiscard]] FragmentSource fragments() {
    return [this] { return next(); };
  }

  // Of the files opened so far, where originals are kept.
  [[nodiscard]] const std::vector<std::shared_ptr<sam_hdr_t>>& sam_headers() const { return sam_headers_; }
  [[nodiscard]] const AlignmentCounts& counts() const { return opener_.counts(); }
  // Whether any read so far was one of a pair.
  [[nodiscard]] bool has_mates() const { return has_mates_; }
  // Warns of empty files, and logs what was skipped and how many reads lacked their mates.
  void log_summary() const;

 private:
  FragmentSource open(const ReadFiles& files);
  RecordSource numbered(std::shared_ptr<RecordReader> reader, const std::string& path);

  std::vector<ReadFiles> files_;
  std::string reference_;
  Originals originals_;
  int64_t threads_;
  SequenceFiles opener_;
  std::vector<std::shared_ptr<sam_hdr_t>> sam_headers_;
  size_t opened_ = 0;
  FragmentSource source_;
  std::vector<std::string> empty_files_;
  int64_t records_ = 0, lone_mates_ = 0;
  bool has_mates_ = false;
};

}  // namespace dnamamba::io
