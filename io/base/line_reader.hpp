#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/decoded_file.hpp"

namespace dnamamba::io {

// A cursor over the non-blank lines of a text file, whatever its compression, line ends and byte-order marks.
// Lines over 1 MiB come in several parts, so a chromosome on one line is never held as text.
class LineReader {
 public:
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  static constexpr size_t kPartBytes = 256;  // so that short inputs reach the joints between parts
#else
  static constexpr size_t kPartBytes = size_t{1} << 20U;
#endif

  explicit LineReader(InputFile file);
  explicit LineReader(std::unique_ptr<DecodedFile> bytes);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  [[nodiscard]] bool done() const { return done_; }
  // Valid until the next advance.
  [[nodiscard]] std::string_view part() const { return part_; }
  [[nodiscard]] bool at_line_starting(char letter) const { return starts_line_ && part_.starts_with(letter); }
  [[nodiscard]] bool ends_line() const { return ends_line_; }
  void advance();

  // The current line whole, leaving the cursor on its last part. Throws if it is longer than `limit`.
  std::string_view whole_line(size_t limit = kPartBytes - 1);

  [[nodiscard]] const InputFile& file() const { return bytes_->file(); }
  [[nodiscard]] int64_t line_number() const { return line_number_; }
  [[noreturn]] void fail(std::string_view message) const;

 private:
  void next_part();
  bool refill();

  std::unique_ptr<DecodedFile> bytes_;
  std::vector<char> buffer_ = std::vector<char>(kPartBytes);
  std::string_view unread_, part_;
  std::string joined_;
  int64_t line_number_ = 0;
  bool starts_line_ = false, ends_line_ = true, after_carriage_return_ = false, done_ = false;
};

inline constexpr std::string_view kBlanks = " \t";

// The non-empty fields between any of the separators.
std::vector<std::string_view> split_fields(std::string_view text, std::string_view separators);

}  // namespace dnamamba::io
