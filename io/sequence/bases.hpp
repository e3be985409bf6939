#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

class Checksum;

// HyenaDNA's and Caduceus's token ids: A, C, G, T and N follow each other.
using Token = uint8_t;
inline constexpr Token kTokenMask = 3;
inline constexpr Token kTokenA = 7, kTokenC = 8, kTokenG = 9, kTokenT = 10, kTokenN = 11;
inline constexpr std::string_view kBaseLetters = "ACGT";
inline constexpr int64_t kBaseCount = 4;

// 0-based and half-open.
struct Range {
  int64_t start = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t length() const { return end - start; }
  [[nodiscard]] bool holds(int64_t position) const { return position >= start && position < end; }
  bool operator==(const Range&) const = default;
};

// Its length is 0 or less where they have none.
inline Range overlap(Range left, Range right) {
  return {std::max(left.start, right.start), std::min(left.end, right.end)};
}

enum class Strand : uint8_t { forward, reverse };

inline char sign_of(Strand strand) { return strand == Strand::forward ? '+' : '-'; }
inline Strand opposite(Strand strand) { return strand == Strand::forward ? Strand::reverse : Strand::forward; }

// A sequence at two bits a base, with its runs of N beside it.
class Bases {
 public:
  // Takes either case, U for T and any other IUPAC code for N, and skips blanks. Stops at any other
  // character and returns its index, or npos if there is none.
  [[nodiscard]] size_t append(std::string_view text);
  void shrink_to_fit();

  [[nodiscard]] int64_t size() const { return size_; }

  // The range's tokens; on the reverse strand, those of its reverse complement.
  void write_tokens(Range range, Strand strand, Token* to) const;

  // The same as upper-case letters.
  [[nodiscard]] std::string letters(Range range, Strand strand = Strand::forward) const;

  // That on which the range's tokens sort first, so a sequence and its reverse complement are read alike.
  [[nodiscard]] Strand canonical_strand(Range range) const;

  // The parts of the range between its runs of N.
  [[nodiscard]] std::vector<Range> known_stretches(Range range) const;
  [[nodiscard]] int64_t known_bases(Range range) const;

  void add_to(Checksum& checksum) const;

 private:
  void push(uint64_t codes, int count);
  [[nodiscard]] std::span<const Range> n_runs_touching(Range range) const;

  void push_word(uint64_t word);
  [[nodiscard]] uint64_t word_at(size_t index) const;

  // In blocks of one size, so that a long record grows without being copied. `words_` is the last.
  std::vector<std::vector<uint64_t>> full_blocks_;
  std::vector<uint64_t> words_;
  std::vector<Range> n_runs_;
  int64_t size_ = 0;
};

// For letters that are known to be bases.
Bases packed(std::string_view letters);

// The message for a character that `append` refused.
std::string describe_non_base(char letter);

}  // namespace dnamamba::io
