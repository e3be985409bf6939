#include "io/formats/fastx_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/base/fields.hpp"
#include "io/sequence/original.hpp"

namespace dnamamba::io {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

// Each part is short enough to count in a byte, so that the inner loop vectorises over bytes.
int64_t count_blanks(std::string_view text) {
  constexpr size_t kAtOnce = 240;
  int64_t count = 0;
  for (size_t first = 0; first < text.size(); first += kAtOnce) {
    uint8_t in_part = 0;
    for (const char letter : text.substr(first, kAtOnce)) in_part += is_blank(letter) ? 1 : 0;
    count += in_part;
  }
  return count;
}

void append_without_blanks(std::string& to, std::string_view text) {
  const auto start = std::ssize(to);
  to += text;
  to.erase(std::remove_if(to.begin() + start, to.end(), is_blank), to.end());
}

// Illumina's comments start like 2:N:0, and ENA's end like /2. 0 for any other.
int mate_in_comment(std::string_view comment) {
  if (comment.size() < 3) return 0;
  const auto number = [](char digit) { return digit >= '1' && digit <= '4' ? digit - '0' : 0; };
  if (comment.substr(2).starts_with(":N") || comment.substr(2).starts_with(":Y")) return number(comment[1]);
  return comment[comment.size() - 2] == '/' ? number(comment.back()) : 0;
}

class FastxReader : public RecordReader {
 public:
  FastxReader(std::unique_ptr<LineReader> lines, Originals originals)
      : lines_(std::move(lines)), originals_(originals) {}

 protected:
  Record begin_record() {
    original_ = originals_ == Originals::kept ? std::make_shared<Original>() : nullptr;
    return take_header(*lines_, original_);
  }

  void take_bases(Record& record) {
    append_bases(*lines_, lines_->part(), record.bases);
    if (original_) append_without_blanks(original_->letters, lines_->part());
  }

  std::unique_ptr<LineReader> lines_;
  std::shared_ptr<Original> original_;

 private:
  Originals originals_;
};

class FastaReader : public FastxReader {
 public:
  using FastxReader::FastxReader;

  [[nodiscard]] MateLayout mate_layout() const override { return MateLayout::fasta; }

  std::optional<Record> next() override {
    if (lines_->done()) return std::nullopt;
    Record record = begin_record();
    if (original_) original_->is_fasta = true;
    for (; !lines_->done() && !lines_->at_line_starting('>'); lines_->advance()) take_bases(record);
    return record;
  }
};

class FastqReader : public FastxReader {
 public:
  using FastxReader::FastxReader;

  [[nodiscard]] MateLayout mate_layout() const override { return MateLayout::fastq; }

  std::optional<Record> next() override {
    if (lines_->done()) return std::nullopt;
    ++number_;
    Record record = begin_record();
    for (; !lines_->at_line_starting('+'); lines_->advance()) {
      if (lines_->done()) fail(record, "the file ends before its '+' line; copy or download the file again");
      if (lines_->at_line_starting('@')) fail(record, "its '+' line and qualities are missing; repair the file");
      take_bases(record);
    }
    lines_->whole_line();
    lines_->advance();
    take_qualities(record);
    return record;
  }

 private:
  // A quality line may start with '@', so only their number tells where the qualities end.
  void take_qualities(const Record& record) {
    int64_t qualities = 0;
    for (bool in_line = false; !lines_->done() && (in_line || qualities < record.bases.size()); lines_->advance()) {
      const std::string_view text = lines_->part();
      qualities += std::ssize(text) - count_blanks(text);
      if (original_) append_without_blanks(original_->qualities, text);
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

  int64_t number_ = 0;
};

}  // namespace

Record take_header(LineReader& lines, const std::shared_ptr<Original>& original) {
  std::string_view header = trim_end(lines.whole_line().substr(1));
  if (original) original->header = header;
  header = trim(header);
  // find_first_of would make a call for each letter.
  Record record{.id = std::string(header.substr(0, std::min(header.find(' '), header.find('\t')))),
                .original = original};
  const std::string_view comment = header.substr(record.id.size());
  record.mate.commented = mate_in_comment(comment);
  record.is_duplex_parent = comment.find("dx:i:-1") != std::string_view::npos;
  lines.advance();
  return record;
}

void append_bases(const LineReader& lines, std::string_view text, Bases& bases) {
  const size_t refused = bases.append(text);
  if (refused != std::string_view::npos) lines.fail(describe_non_base(text[refused]));
}

std::unique_ptr<RecordReader> make_fasta_reader(std::unique_ptr<LineReader> lines, Originals originals) {
  return std::make_unique<FastaReader>(std::move(lines), originals);
}

std::unique_ptr<RecordReader> make_fastq_reader(std::unique_ptr<LineReader> lines, Originals originals) {
  return std::make_unique<FastqReader>(std::move(lines), originals);
}

}  // namespace dnamamba::io
