#include "io/sources/flagged_mates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/units.hpp"
#include "io/sequence/mate_names.hpp"
#include "io/sequence/original.hpp"

namespace dnamamba::io {
namespace {

// Read groups of a merged file may use the same names.
std::string mate_key(const Record& record) {
  const auto group = std::bit_cast<std::array<char, sizeof(size_t)>>(record.mate.read_group);
  return std::string(group.begin(), group.end()).append(without_mate_suffix(record.id));
}

int64_t bytes_held_by(const Record& record) {
  constexpr int64_t kBookkeeping = 256;
  int64_t bytes = kBookkeeping + int64_t{sizeof(Record)} + 2 * std::ssize(record.id) + record.bases.size() / 4;
  if (record.original) bytes += kBookkeeping + 2 * record.bases.size() + record.original->alignment->m_data;
  return bytes;
}

}  // namespace

FlaggedMates::FlaggedMates(RecordSource records, MateLayout layout, std::string name, MateLimits limits)
    : records_(std::move(records)), layout_(layout), name_(std::move(name)), limits_(limits) {}

std::optional<Fragment> FlaggedMates::next() {
  while (!at_end_ || !near_.empty()) {
    const bool is_full = near_.size() > limits_.near_fragments || near_bases_ > limits_.near_bases;
    if (!near_.empty() && (!near_.front().is_waiting || is_full || at_end_)) {
      if (auto fragment = pop_near()) return fragment;
    } else if (auto record = records_()) {
      if (auto fragment = take(std::move(*record))) return fragment;
    } else {
      at_end_ = true;
    }
  }
  if (far_.empty()) return std::nullopt;
  return fragment_of(pop_far(far_.begin()), std::nullopt);
}

// Returns what need not wait its turn: a single read with none before it, or a pair whose first has lost its place.
std::optional<Fragment> FlaggedMates::take(Record record) {
  next_number_ = record.number + 1;
  position_ = record.mate.position;
  if (record.mate.flagged == 0) {
    if (near_.empty()) return fragment_of(std::move(record), std::nullopt);
    near_bases_ += record.bases.size();
    near_.push_back({std::move(record)});
    return std::nullopt;
  }
  std::string key = mate_key(record);
  if (const auto entry = far_by_key_.extract(key)) {
    const auto earlier = far_.find(entry.mapped());
    if (earlier->second.mate.flagged != record.mate.flagged) return fragment_of(pop_far(earlier), std::move(record));
  }
  if (const auto entry = near_by_key_.extract(key)) {
    Slot& earlier = *entry.mapped();
    earlier.is_waiting = false;
    if (earlier.record.mate.flagged != record.mate.flagged) {
      earlier.mate = std::move(record);
      return std::nullopt;
    }
  }
  near_bases_ += record.bases.size();
  near_by_key_.emplace(std::move(key), &near_.emplace_back(Slot{.record = std::move(record), .is_waiting = true}));
  return std::nullopt;
}

// Empty if the read goes on waiting.
std::optional<Fragment> FlaggedMates::pop_near() {
  Slot slot = std::move(near_.front());
  near_.pop_front();
  near_bases_ -= slot.record.bases.size();
  if (slot.is_waiting) near_by_key_.erase(mate_key(slot.record));
  if (!slot.is_waiting || !mate_may_come(slot.record)) return fragment_of(std::move(slot.record), std::move(slot.mate));
  far_bytes_ += bytes_held_by(slot.record);
  if (far_bytes_ > limits_.waiting_bytes) {
    throw Error(
        fmt::format("{}: the reads that wait for their mates pass the limit of {}; bring mates together with "
                    "`samtools collate`, or give --unpaired if the file has only one of each",
                    name_, format_bytes(static_cast<double>(limits_.waiting_bytes))));
  }
  const int64_t number = slot.record.number;
  far_by_key_.emplace(mate_key(slot.record), number);
  far_.emplace(number, std::move(slot.record));
  return std::nullopt;
}

Record FlaggedMates::pop_far(std::map<int64_t, Record>::iterator place) {
  far_bytes_ -= bytes_held_by(place->second);
  return std::move(far_.extract(place).mapped());
}

bool FlaggedMates::mate_may_come(const Record& record) const {
  if (at_end_ || layout_ == MateLayout::flagged_by_name) return false;
  return layout_ != MateLayout::flagged_by_coordinate || record.mate.mate_position >= position_;
}

Fragment FlaggedMates::fragment_of(Record record, std::optional<Record> mate) const {
  Fragment fragment{std::move(record), std::move(mate), near_.empty() ? next_number_ : near_.front().record.number};
  if (!far_.empty()) fragment.settled = std::min(fragment.settled, far_.begin()->first);
  if (!fragment.second) return fragment;
  if (fragment.first.mate.flagged == 2) std::swap(fragment.first, *fragment.second);
  fragment.first.id.resize(without_mate_suffix(fragment.first.id).size());
  return fragment;
}

}  // namespace dnamamba::io
