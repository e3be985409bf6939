#include "io/sources/fragment_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <utility>

#include "io/base/ahead.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "io/formats/fastx_reader.hpp"
#include "io/formats/file_format.hpp"
#include "io/sequence/mate_names.hpp"
#include "io/sources/flagged_mates.hpp"
#include "io/sources/named_mates.hpp"
#include "io/sources/read_ahead.hpp"

namespace dnamamba::io {
namespace {

struct FirstRead {
  Record header;
  std::string letters;
};

std::optional<FirstRead> first_read_of(const ReadFiles& files) {
  std::error_code absent;
  const bool is_stream = files.path.starts_with("/dev/") || !std::filesystem::is_regular_file(files.path, absent);
  if (files.pairing != Pairing::found || is_stream) return std::nullopt;
  const OpenedFile file(files.path);
  if (file.format != Format::fastq && file.format != Format::fasta) return std::nullopt;
  Record header = take_header(*file.lines);
  return FirstRead{std::move(header), std::string(file.lines->part())};
}

// Illumina's names give the flow cell and a place on it.
bool is_unique_name(std::string_view name) {
  constexpr int kFewestColons = 4;
  return is_sra_spot(name) || std::ranges::count(name, ':') >= kFewestColons;
}

// Equal names alone are not enough, because simulators and converters number the reads of every file alike.
bool start_one_pair(const FirstRead& one, const FirstRead& other) {
  const std::optional<MateNames> names = match_mate_names(one.header, other.header);
  if (!names) return false;
  return names->evidence == MateEvidence::stated ||
         (names->evidence == MateEvidence::same_name && is_unique_name(one.header.id) &&
          !one.letters.starts_with(other.letters) && !other.letters.starts_with(one.letters));
}

}  // namespace

std::vector<ReadFiles> each_alone(const std::vector<std::string>& paths, Pairing pairing) {
  std::vector<ReadFiles> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back({path, pairing});
  return files;
}

std::vector<ReadFiles> with_mate_files_joined(std::vector<ReadFiles> files) {
  if (files.size() < 2) return files;
  std::vector<std::optional<FirstRead>> firsts;
  firsts.reserve(files.size());
  for (const ReadFiles& each : files) firsts.push_back(first_read_of(each));
  // Files of index reads have the mates' names too, so they come last.
  std::vector<size_t> order(files.size());
  std::iota(order.begin(), order.end(), 0);
  constexpr size_t kLongestIndex = 20;
  std::ranges::sort(order, {}, [&](size_t file) {
    return std::pair(!firsts[file] || firsts[file]->letters.size() <= kLongestIndex, file);
  });
  for (auto place = order.begin(); place != order.end(); ++place) {
    for (auto later = place + 1; firsts[*place] && later != order.end(); ++later) {
      const auto [one, other] = std::minmax(*place, *later);
      if (!firsts[one] || !firsts[other] || !start_one_pair(*firsts[one], *firsts[other])) continue;
      note(fmt::format("{} and {} hold mates, so each pair gets one call", files[one].path, files[other].path));
      files[one].pairing = Pairing::two_files;
      files[one].mate_path = std::exchange(files[other].path, {});
      firsts[one] = firsts[other] = std::nullopt;
    }
  }
  std::erase_if(files, [](const ReadFiles& each) { return each.path.empty(); });
  return files;
}

FragmentReader::FragmentReader(std::vector<ReadFiles> files, const std::string& reference, Originals originals,
                               int64_t threads)
    : files_(std::move(files)),
      reference_(reference),
      originals_(originals),
      threads_(threads),
      opener_(reference, originals) {}

std::optional<Fragment> FragmentReader::next() {
  for (; source_ || opened_ < files_.size(); source_ = nullptr) {
    if (!source_) source_ = open(files_[opened_++]);
    std::optional<Fragment> fragment = source_();
    if (!fragment) continue;
    has_mates_ = has_mates_ || fragment->second || fragment->first.mate.flagged != 0;
    if (!fragment->second && fragment->first.mate.flagged != 0 && files_[opened_ - 1].pairing != Pairing::none)
      ++lone_mates_;
    return fragment;
  }
  return std::nullopt;
}

FragmentSource FragmentReader::open(const ReadFiles& files) {
  const std::string name = input_name(files.path);
  if (files.pairing == Pairing::two_files) {
    const auto records_of = [&](const std::string& path) {
      return numbered(read_ahead(path, reference_, originals_), path);
    };
    return mates_of_two_files(records_of(files.path), records_of(files.mate_path), name, input_name(files.mate_path));
  }
  const std::shared_ptr<RecordReader> reader = opener_.open(files.path, threads_);
  if (const auto header = reader->sam_header()) sam_headers_.push_back(header);
  const MateLayout layout = reader->mate_layout();
  RecordSource records = numbered(threads_ >= kThreadsWorthReadingAhead ? read_ahead(reader) : reader, files.path);
  if (files.pairing == Pairing::interleaved && layout != MateLayout::flagged_by_coordinate)
    return interleaved_mates(std::move(records), name);
  if (files.pairing == Pairing::none || layout == MateLayout::none) return single_records(std::move(records));
  if (layout == MateLayout::fasta || layout == MateLayout::fastq) return neighbouring_mates(std::move(records), layout);
  return [mates = std::make_shared<FlaggedMates>(std::move(records), layout, name)] { return mates->next(); };
}

// It closes the file at its end.
RecordSource FragmentReader::numbered(std::shared_ptr<RecordReader> reader, const std::string& path) {
  return [this, reader = std::move(reader), name = input_name(path), is_empty = true]() mutable {
    std::optional<Record> record = reader ? reader->next() : std::nullopt;
    if (record) {
      record->number = records_++;
    } else {
      reader.reset();
    }
    if (std::exchange(is_empty, false) && !record) empty_files_.push_back(name);
    return record;
  };
}

void FragmentReader::log_summary() const {
  for (const std::string& name : empty_files_) warn(fmt::format("{} holds no sequences", name));
  if (lone_mates_ > 0) note(fmt::format("{} had no mate in the file", count_of(lone_mates_, "paired read")));
  opener_.log_counts();
}

}  // namespace dnamamba::io
