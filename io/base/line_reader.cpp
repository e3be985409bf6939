#include "io/base/line_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/units.hpp"

namespace dnamamba::io {

LineReader::LineReader(InputFile file) : LineReader(std::make_unique<DecodedFile>(std::move(file))) {}

LineReader::LineReader(std::unique_ptr<DecodedFile> bytes) : bytes_(std::move(bytes)) { advance(); }

void LineReader::advance() {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  while (true) {
    next_part();
    if (done_ || !starts_line_) return;
    // On any line, because `cat` leaves the marks of later files in the middle.
    if (part_.starts_with(kByteOrderMark)) part_.remove_prefix(kByteOrderMark.size());
    if (!ends_line_ || part_.find_first_not_of(kBlanks) != std::string_view::npos) return;
  }
}

void LineReader::next_part() {
  size_t line_end = unread_.find('\n');
  while (line_end == std::string_view::npos && unread_.size() < buffer_.size()) {
    const size_t searched = unread_.size();
    if (!refill()) break;
    line_end = unread_.find('\n', searched);
  }
  starts_line_ = ends_line_;
  done_ = starts_line_ && unread_.empty();
  if (starts_line_ && !done_) ++line_number_;
  part_ = unread_.substr(0, line_end);
  ends_line_ = part_.size() < buffer_.size();
  unread_.remove_prefix(std::min(unread_.size(), part_.size() + 1));
}

// Appends more text to the unread part, with CR and CRLF turned into LF.
bool LineReader::refill() {
  if (!unread_.empty()) std::memmove(buffer_.data(), unread_.data(), unread_.size());
  char* const begin = buffer_.data() + unread_.size();
  const size_t count = bytes_->read({begin, buffer_.size() - unread_.size()});
  char* end = begin + count;
  if (after_carriage_return_ || std::memchr(begin, '\r', count) != nullptr) {
    end = begin;
    for (const char letter : std::string_view(begin, count)) {
      if (letter != '\n' || !after_carriage_return_) *end++ = letter == '\r' ? '\n' : letter;
      after_carriage_return_ = letter == '\r';
    }
  }
  unread_ = {buffer_.data(), end};
  return count > 0;
}

std::string_view LineReader::whole_line(size_t limit) {
  if (ends_line_ && part_.size() <= limit) return part_;
  joined_.clear();
  while (joined_.size() + part_.size() <= limit) {
    joined_ += part_;
    if (ends_line_) return joined_;
    advance();
  }
  fail(fmt::format("the line is longer than the limit of {}", format_bytes(static_cast<double>(limit + 1))));
}

void LineReader::fail(std::string_view message) const {
  throw Error(fmt::format("{}: line {}: {}", file().name, line_number_, message));
}

std::vector<std::string_view> split_fields(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> fields;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    fields.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return fields;
}

}  // namespace dnamamba::io
