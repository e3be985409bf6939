#include "io/fastx_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace dnamamba::io {
namespace {

void take_bases_until(char marker, LineReader& lines, Bases& bases) {
  for (; !lines.done() && !lines.at_line_starting(marker); lines.advance()) append_bases(lines, lines.part(), bases);
}

class FastaReader : public RecordReader {
 public:
  explicit FastaReader(std::unique_ptr<LineReader> lines) : lines_(std::move(lines)) {}

  std::optional<Record> next() override {
    if (lines_->done()) return std::nullopt;
    Record record;
    record.id = take_record_id(*lines_);
    take_bases_until('>', *lines_, record.bases);
    return record;
  }

 private:
  std::unique_ptr<LineReader> lines_;
};

class FastqReader : public RecordReader {
 public:
  explicit FastqReader(std::unique_ptr<LineReader> lines) : lines_(std::move(lines)) {}

  std::optional<Record> next() override {
    if (lines_->done()) return std::nullopt;
    ++number_;
    Record record;
    record.id = take_record_id(*lines_);
    for (; !lines_->at_line_starting('+'); lines_->advance()) {
      if (lines_->done()) fail(record, "the file ends before its '+' line; copy or download the file again");
      if (lines_->at_line_starting('@')) fail(record, "its '+' line and qualities are missing; repair the file");
      append_bases(*lines_, lines_->part(), record.bases);
    }
    lines_->whole_line();
    lines_->advance();
    skip_qualities(record);
    return record;
  }

 private:
  // A quality line may start with '@', so only their number tells where the qualities end.
  void skip_qualities(const Record& record) {
    int64_t qualities = 0;
    for (bool in_line = false; !lines_->done() && (in_line || qualities < record.bases.size()); lines_->advance()) {
      const std::string_view text = lines_->part();
      qualities += std::count_if(text.begin(), text.end(), [](char letter) { return letter != ' ' && letter != '\t'; });
      in_line = !lines_->ends_line();
      if (qualities > record.bases.size()) break;
    }
    if (lines_->done() && qualities < record.bases.size()) {
      fail(record, fmt::format("the file ends after {} of its {} qualities; copy or download the file again", qualities,
                               record.bases.size()));
    }
    if (qualities != record.bases.size() || !(lines_->done() || lines_->at_line_starting('@'))) {
      fail(record,
           fmt::format("its {} bases are not followed by as many qualities and then an '@' line; repair the file",
                       record.bases.size()));
    }
  }

  [[noreturn]] void fail(const Record& record, std::string_view cause) const {
    lines_->fail(fmt::format("record {} ({}): {}", number_, record.id, cause));
  }

  std::unique_ptr<LineReader> lines_;
  int64_t number_ = 0;
};

}  // namespace

std::string take_record_id(LineReader& lines) {
  std::string_view header = lines.whole_line().substr(1);
  header.remove_prefix(std::min(header.size(), header.find_first_not_of(kBlanks)));
  std::string id(header.substr(0, header.find_first_of(kBlanks)));
  lines.advance();
  return id;
}

void append_bases(const LineReader& lines, std::string_view text, Bases& bases) {
  const size_t refused = bases.append(text);
  if (refused != std::string_view::npos) lines.fail(describe_non_base(text[refused]));
}

std::unique_ptr<RecordReader> make_fasta_reader(std::unique_ptr<LineReader> lines) {
  return std::make_unique<FastaReader>(std::move(lines));
}

std::unique_ptr<RecordReader> make_fastq_reader(std::unique_ptr<LineReader> lines) {
  return std::make_unique<FastqReader>(std::move(lines));
}

}  // namespace dnamamba::io
