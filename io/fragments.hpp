#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/record.hpp"
#include "io/sequence_files.hpp"

namespace dnamamba::io {

// What gets one result: a record, or the two mates of a pair.
struct Fragment {
  Record first;
  std::optional<Record> second;
  std::shared_ptr<sam_hdr_t> sam_header;  // the reader's, as it then stood
};

enum class Pairing : uint8_t {
  none,
  flagged,      // neighbours that SAM flags call mates, unless the file is sorted by coordinate
  interleaved,  // every two records
  two_files,    // the first with the second, the third with the fourth, and so on
};

// The fragments of one sample's files, in order. Each file is opened when its turn comes.
class FragmentReader {
 public:
  FragmentReader(std::vector<std::string> paths, Pairing pairing, const std::string& reference,
                 Originals originals = Originals::dropped);

  std::optional<Fragment> next();

  // Of the first file that has one, where originals are kept.
  [[nodiscard]] const std::shared_ptr<sam_hdr_t>& sam_header() const { return sam_header_; }
  [[nodiscard]] const AlignmentCounts& counts() const { return files_.counts(); }

  // Warns of empty files and of mates taken singly, and logs what was skipped.
  void log_summary() const;

 private:
  struct Source {
    std::unique_ptr<RecordReader> reader;
    std::string name;
    int64_t records = 0;
    bool joins_flagged_mates = false;
  };

  Source open_next();
  void open_next_two();
  std::optional<Record> read(Source& source);
  std::optional<Fragment> next_in_file();
  std::optional<Fragment> next_from_two_files();
  [[nodiscard]] Fragment join(Record first, Record second, const Source& second_source) const;

  std::vector<std::string> paths_;
  Pairing pairing_;
  std::string reference_;
  Originals originals_;
  SequenceFiles files_;
  std::shared_ptr<sam_hdr_t> sam_header_;
  size_t opened_ = 0;
  Source source_, mate_source_;
  std::optional<Record> read_ahead_;
  std::vector<std::string> empty_files_;
  int64_t single_mates_ = 0;
};

}  // namespace dnamamba::io
