// Brings together the mates of SAM, BAM or CRAM, however far apart they lie.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "io/sequence/fragment.hpp"

namespace dnamamba::io {

struct MateLimits {
  // A fragment keeps the place of its earlier record while the other comes within so many fragments and bases.
  size_t near_fragments = size_t{1} << 15U;
  int64_t near_bases = int64_t{1} << 26U;
  int64_t waiting_bytes = int64_t{4} << 30U;  // of the reads whose mates are further off
};

class FlaggedMates {
 public:
  // `name` is the file's, for messages.
  FlaggedMates(RecordSource records, MateLayout layout, std::string name, MateLimits limits = {});

  std::optional<Fragment> next();

 private:
  struct Slot {
    Record record;
    std::optional<Record> mate;
    bool is_waiting = false;
  };

  std::optional<Fragment> take(Record record);
  std::optional<Fragment> pop_near();
  Record pop_far(std::map<int64_t, Record>::iterator place);
  [[nodiscard]] bool mate_may_come(const Record& record) const;
  [[nodiscard]] Fragment fragment_of(Record record, std::optional<Record> mate) const;

  RecordSource records_;
  MateLayout layout_;
  std::string name_;
  MateLimits limits_;
  std::deque<Slot> near_;
  std::map<int64_t, Record> far_;                       // by number
  std::unordered_map<std::string, Slot*> near_by_key_;  // a deque keeps its elements in place
  std::unordered_map<std::string, int64_t> far_by_key_;
  int64_t near_bases_ = 0, far_bytes_ = 0, next_number_ = 0;
  uint64_t position_ = 0;
  bool at_end_ = false;
};

}  // namespace dnamamba::io
