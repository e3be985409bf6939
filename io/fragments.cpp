#include "io/fragments.hpp"

#include <fmt/core.h>

#include <utility>

#include "io/error.hpp"
#include "io/input_file.hpp"
#include "io/log.hpp"
#include "io/read_ahead.hpp"
#include "io/units.hpp"

namespace dnamamba::io {
namespace {

// The name that two mates share: the same id, or ids that differ only in a final /1 and /2 (or .1, _1).
std::optional<std::string> pair_name(const std::string& first, const std::string& second) {
  if (first == second) return first;
  if (first.size() < 2) return std::nullopt;
  std::string stem = first.substr(0, first.size() - 2);
  for (const char separator : {'/', '.', '_'}) {
    if (first == stem + separator + '1' && second == stem + separator + '2') return stem;
  }
  return std::nullopt;
}

}  // namespace

FragmentReader::FragmentReader(std::vector<std::string> paths, Pairing pairing, const std::string& reference,
                               Originals originals)
    : paths_(std::move(paths)),
      pairing_(pairing),
      reference_(reference),
      originals_(originals),
      files_(reference, originals) {}

std::optional<Fragment> FragmentReader::next() {
  if (pairing_ == Pairing::two_files) return next_from_two_files();
  while (source_.reader || opened_ < paths_.size()) {
    if (!source_.reader) source_ = open_next();
    if (auto fragment = next_in_file()) {
      fragment->sam_header = sam_header_;
      return fragment;
    }
  }
  return std::nullopt;
}

FragmentReader::Source FragmentReader::open_next() {
  const std::string& path = paths_[opened_++];
  Source source{files_.open(path), input_name(path)};
  source.joins_flagged_mates = pairing_ == Pairing::flagged && !source.reader->sorted_by_coordinate();
  if (!sam_header_) sam_header_ = source.reader->sam_header();
  return source;
}

void FragmentReader::open_next_two() {
  for (Source* source : {&source_, &mate_source_}) {
    const std::string& path = paths_.at(opened_++);
    *source = {read_ahead(path, reference_, originals_), input_name(path)};
  }
}

// Closes the source at its end.
std::optional<Record> FragmentReader::read(Source& source) {
  if (!source.reader) return std::nullopt;
  auto record = source.reader->next();
  if (record) {
    ++source.records;
  } else {
    if (source.records == 0) empty_files_.push_back(source.name);
    source.reader.reset();
  }
  return record;
}

std::optional<Fragment> FragmentReader::next_in_file() {
  auto first = read_ahead_ ? std::exchange(read_ahead_, std::nullopt) : read(source_);
  if (!first) return std::nullopt;
  if (pairing_ == Pairing::interleaved) {
    auto second = read(source_);
    if (!second) {
      throw Error(fmt::format("{}: record {} ({}) has no mate; --interleaved needs mates to alternate", source_.name,
                              source_.records, first->id));
    }
    return join(std::move(*first), std::move(*second), source_);
  }
  if (pairing_ == Pairing::flagged && first->mate != 0) {
    auto second = source_.joins_flagged_mates ? read(source_) : std::nullopt;
    if (second && second->id == first->id && first->mate + second->mate == 3) {
      return Fragment{std::move(*first), std::move(second)};
    }
    read_ahead_ = std::move(second);
    ++single_mates_;
  }
  return Fragment{std::move(*first), std::nullopt};
}

std::optional<Fragment> FragmentReader::next_from_two_files() {
  auto first = read(source_);
  auto second = read(mate_source_);
  while (!first && !second && opened_ < paths_.size()) {
    open_next_two();
    first = read(source_);
    second = read(mate_source_);
  }
  if (first && second) return join(std::move(*first), std::move(*second), mate_source_);
  if (!first && !second) return std::nullopt;
  const Source& shorter = first ? mate_source_ : source_;
  throw Error(fmt::format("{} ends after {}, but {} goes on; --paired needs the same reads in both", shorter.name,
                          count_of(shorter.records, "record"), (first ? source_ : mate_source_).name));
}

Fragment FragmentReader::join(Record first, Record second, const Source& second_source) const {
  auto name = pair_name(first.id, second.id);
  if (!name) {
    throw Error(
        fmt::format("{}: record {} ({}) is not the mate of record {} ({}) of {}; mates must be in the same order",
                    second_source.name, second_source.records, second.id,
                    source_.records - (&second_source == &source_ ? 1 : 0), first.id, source_.name));
  }
  first.id = std::move(*name);
  return {std::move(first), std::move(second)};
}

void FragmentReader::log_summary() const {
  for (const std::string& name : empty_files_) warn(fmt::format("{} holds no sequences", name));
  if (single_mates_ > 0) {
    warn(fmt::format("{} taken singly; for one call per pair, bring mates together with `samtools collate`",
                     count_of(single_mates_, "paired read")));
  }
  files_.log_counts();
}

}  // namespace dnamamba::io
