#include "io/sources/named_mates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/units.hpp"
#include "io/sequence/mate_names.hpp"

namespace dnamamba::io {
namespace {

Fragment alone(Record record) {
  const int64_t settled = record.number + 1;
  return {std::move(record), std::nullopt, settled};
}

Fragment joined(Record first, Record second, MateNames names) {
  const int64_t settled = second.number + 1;
  if (first.mate.flagged == 2 && second.mate.flagged == 1) {
    std::swap(first, second);
  } else if (names.are_swapped) {
    std::swap(first, second);
    std::swap(first.number, second.number);
  }
  first.id = std::move(names.shared);
  return {std::move(first), std::move(second), settled};
}

class NeighbouringMates {
 public:
  NeighbouringMates(RecordSource records, MateLayout layout) : records_(std::move(records)), layout_(layout) {}

  std::optional<Fragment> next() {
    if (!has(0)) return std::nullopt;
    if (!alternates_) alternates_ = starts_with_pairs();
    std::optional<MateNames> names = names_at(0);
    Record first = pop();
    if (names && are_mates(*names, first.id)) return joined(std::move(first), pop(), std::move(*names));
    repeated_name_ = names ? first.id : "";
    return alone(std::move(first));
  }

 private:
  // Contigs are no mates, and reading past one would hold two chromosomes at once.
  static constexpr int64_t kLongestMate = int64_t{1} << 20U;

  bool has(size_t index) {
    while (ahead_.size() <= index) {
      std::optional<Record> record = records_();
      if (!record) return false;
      ahead_.push_back(std::move(*record));
    }
    return true;
  }

  Record pop() {
    Record record = std::move(ahead_.front());
    ahead_.pop_front();
    return record;
  }

  std::optional<MateNames> names_at(size_t index) {
    if (ahead_[index].id.empty() || ahead_[index].bases.size() > kLongestMate || !has(index + 1)) return std::nullopt;
    return match_mate_names(ahead_[index], ahead_[index + 1]);
  }

  // Whether three in four of its first records are short and have a neighbour with a mate's name. The pieces of split
  // long reads are numbered like mates.
  bool starts_with_pairs() {
    constexpr size_t kFewestPaired = 6, kMostRecords = 16;
    constexpr int64_t kLongestShortRead = 1000;
    size_t index = 0, paired = 0;
    for (; index < kMostRecords && has(index); ++index) {
      if (ahead_[index].bases.size() > kLongestShortRead) return false;
      if (!names_at(index)) continue;
      paired += 2;
      ++index;
    }
    return paired >= kFewestPaired && 4 * paired >= 3 * index;
  }

  // The other record is at the front. Contigs may share a name or be numbered, and so may three reads or more.
  bool are_mates(const MateNames& names, const std::string& id) {
    const bool is_fastq = layout_ == MateLayout::fastq;
    if (names.evidence == MateEvidence::other_numbers) return is_fastq && *alternates_;
    if (names.evidence != MateEvidence::same_name) return names.evidence == MateEvidence::stated;
    return (is_fastq || *alternates_ || is_sra_spot(id)) && id != repeated_name_ && !(has(1) && ahead_[1].id == id);
  }

  RecordSource records_;
  MateLayout layout_;
  std::deque<Record> ahead_;
  std::optional<bool> alternates_;
  std::string repeated_name_;
};

[[noreturn]] void fail_as_no_mates(const std::string& second_name, int64_t second_number, const Record& second,
                                   const std::string& first_name, int64_t first_number, const Record& first) {
  throw Error(
      fmt::format("{}: record {} ({}) is not the mate of record {} ({}) of {}; mates must be in the same order, or be "
                  "taken --unpaired",
                  second_name, second_number, second.id, first_number, first.id, first_name));
}

}  // namespace

FragmentSource single_records(RecordSource records) {
  return [records = std::move(records)]() -> std::optional<Fragment> {
    std::optional<Record> record = records();
    if (!record) return std::nullopt;
    return alone(std::move(*record));
  };
}

FragmentSource neighbouring_mates(RecordSource records, MateLayout layout) {
  return [mates = std::make_shared<NeighbouringMates>(std::move(records), layout)] { return mates->next(); };
}

FragmentSource interleaved_mates(RecordSource records, std::string name) {
  return
      [records = std::move(records), name = std::move(name), count = int64_t{0}]() mutable -> std::optional<Fragment> {
        std::optional<Record> first = records();
        if (!first) return std::nullopt;
        std::optional<Record> second = records();
        count += 2;
        if (!second) {
          throw Error(fmt::format("{}: record {} ({}) has no mate; --interleaved needs mates to alternate", name,
                                  count - 1, first->id));
        }
        std::optional<MateNames> names = match_mate_names(*first, *second);
        if (!names) fail_as_no_mates(name, count, *second, name, count - 1, *first);
        return joined(std::move(*first), std::move(*second), std::move(*names));
      };
}

FragmentSource mates_of_two_files(RecordSource first, RecordSource second, std::string first_name,
                                  std::string second_name) {
  return [first = std::move(first), second = std::move(second), first_name = std::move(first_name),
          second_name = std::move(second_name), count = int64_t{0}]() mutable -> std::optional<Fragment> {
    std::optional<Record> one = first(), other = second();
    if (!one && !other) return std::nullopt;
    if (!one || !other) {
      throw Error(fmt::format("{} ends after {}, but {} goes on; mates need the same reads in both",
                              one ? second_name : first_name, count_of(count, "record"),
                              one ? first_name : second_name));
    }
    ++count;
    std::optional<MateNames> names = match_mate_names(*one, *other);
    if (!names) fail_as_no_mates(second_name, count, *other, first_name, count, *one);
    return joined(std::move(*one), std::move(*other), std::move(*names));
  };
}

}  // namespace dnamamba::io
