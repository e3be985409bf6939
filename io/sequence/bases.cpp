#include "io/sequence/bases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <utility>

#include "io/base/checksum.hpp"

namespace dnamamba::io {
namespace {

constexpr size_t kBlockWords = size_t{1} << 15U;
constexpr int kWordBases = 32;
constexpr int kRunBases = 8;
// Above the 16 bits of a run's codes, so one test shows whether all of a run was A, C, G or T.
constexpr uint32_t kAmbiguous = 1U << 16U;
constexpr uint32_t kBlank = 2U << 16U;
constexpr uint32_t kInvalid = 3U << 16U;

constexpr std::array<uint32_t, 256> kCodes = [] {
  std::array<uint32_t, 256> codes{};
  codes.fill(kInvalid);
  const auto assign = [&](std::string_view letters, uint32_t code) {
    for (const char letter : letters) codes[static_cast<unsigned char>(letter)] = code;
  };
  assign("Aa", 0);
  assign("Cc", 1);
  assign("Gg", 2);
  assign("TtUu", 3);
  assign("NRYSWKMBDHVnryswkmbdhv", kAmbiguous);
  assign(" \t", kBlank);
  return codes;
}();

constexpr std::array<std::array<Token, 4>, 256> kTokensOfByte = [] {
  std::array<std::array<Token, 4>, 256> tokens{};
  for (unsigned byte = 0; byte < tokens.size(); ++byte) {
    for (unsigned i = 0; i < 4; ++i) tokens[byte][i] = static_cast<Token>(kTokenA + (byte >> (2 * i)) % 4);
  }
  return tokens;
}();

// Eight at a time, as not every processor can reverse the bytes of a vector.
void reverse_tokens(Token* first, Token* end) {
  constexpr int64_t kAtOnce = sizeof(uint64_t);
  for (; end - first >= 2 * kAtOnce; first += kAtOnce, end -= kAtOnce) {
    uint64_t front = 0, back = 0;
    std::memcpy(&front, first, kAtOnce);
    std::memcpy(&back, end - kAtOnce, kAtOnce);
    front = __builtin_bswap64(front);
    back = __builtin_bswap64(back);
    std::memcpy(first, &back, kAtOnce);
    std::memcpy(end - kAtOnce, &front, kAtOnce);
  }
  std::reverse(first, end);
}

uint32_t code_of(char letter) { return kCodes[static_cast<unsigned char>(letter)]; }

}  // namespace

inline void Bases::push(uint64_t codes, int count) {
  const auto used = static_cast<unsigned>(size_ % kWordBases);
  if (used == 0) {
    push_word(codes);
  } else {
    words_.back() |= codes << (2 * used);
    if (used + count > kWordBases) push_word(codes >> (2 * (kWordBases - used)));
  }
  size_ += count;
}

void Bases::push_word(uint64_t word) {
  if (words_.size() == kBlockWords) {
    full_blocks_.push_back(std::exchange(words_, {}));
    words_.reserve(kBlockWords);
  }
  words_.push_back(word);
}

uint64_t Bases::word_at(size_t index) const {
  const size_t block = index / kBlockWords;
  return (block < full_blocks_.size() ? full_blocks_[block] : words_)[index % kBlockWords];
}

size_t Bases::append(std::string_view text) {
  if (words_.empty()) words_.reserve(std::min<size_t>(text.size() / kWordBases + 1, kBlockWords));
  for (size_t at = 0; at < text.size();) {
    const size_t run_end = std::min(text.size(), at + kRunBases);
    if (run_end - at == kRunBases) {
      uint32_t codes = 0;
      for (unsigned i = 0; i < kRunBases; ++i) codes |= code_of(text[at + i]) << (2 * i);
      if (codes < kAmbiguous) {
        push(codes, kRunBases);
        at = run_end;
      }
    }
    for (; at < run_end; ++at) {
      const uint32_t code = code_of(text[at]);
      if (code == kInvalid) return at;
      if (code == kBlank) continue;
      if (code == kAmbiguous) {
        if (n_runs_.empty() || n_runs_.back().end != size_) n_runs_.push_back({size_, size_});
        ++n_runs_.back().end;
      }
      push(code % 4, 1);
    }
  }
  return std::string_view::npos;
}

void Bases::shrink_to_fit() {
  words_.shrink_to_fit();
  n_runs_.shrink_to_fit();
}

void Bases::write_tokens(Range range, Strand strand, Token* to) const {
  const bool forward = strand == Strand::forward;
  const uint64_t complement = forward ? 0 : ~uint64_t{0};
  Token* next = to;
  for (int64_t at = range.start; at < range.end;) {
    uint64_t codes = (word_at(at / kWordBases) ^ complement) >> static_cast<unsigned>(2 * (at % kWordBases));
    const int64_t end = std::min(range.end, (at / kWordBases + 1) * kWordBases);
    for (; at + 4 <= end; at += 4, codes >>= 8U) next = std::ranges::copy(kTokensOfByte[codes % 256], next).out;
    for (; at < end; ++at, codes >>= 2U) *next++ = static_cast<Token>(kTokenA + codes % 4);
  }
  for (const Range& run : n_runs_touching(range)) {
    const Range inside = overlap(run, range);
    std::fill_n(to + (inside.start - range.start), inside.length(), kTokenN);
  }
  if (!forward) reverse_tokens(to, next);
}

std::span<const Range> Bases::n_runs_touching(Range range) const {
  const auto first =
      std::partition_point(n_runs_.begin(), n_runs_.end(), [&](Range run) { return run.end <= range.start; });
  return {first, std::partition_point(first, n_runs_.end(), [&](Range run) { return run.start < range.end; })};
}

std::string Bases::letters(Range range, Strand strand) const {
  std::string text(range.length(), 'N');
  write_tokens(range, strand, reinterpret_cast<Token*>(text.data()));
  for (char& letter : text) letter = "ACGTN"[letter - kTokenA];
  return text;
}

Strand Bases::canonical_strand(Range range) const {
  constexpr int64_t kAtOnce = 8;
  for (int64_t done = 0; 2 * done < range.length(); done += kAtOnce) {
    const int64_t count = std::min(kAtOnce, range.length() - done);
    std::array<Token, kAtOnce> forward{}, reverse{};
    write_tokens({range.start + done, range.start + done + count}, Strand::forward, forward.data());
    write_tokens({range.end - done - count, range.end - done}, Strand::reverse, reverse.data());
    if (forward != reverse) return forward < reverse ? Strand::forward : Strand::reverse;
  }
  return Strand::forward;
}

std::vector<Range> Bases::known_stretches(Range range) const {
  std::vector<Range> stretches;
  int64_t start = range.start;
  for (const Range& run : n_runs_touching(range)) {
    if (run.start > start) stretches.push_back({start, run.start});
    start = run.end;
  }
  if (start < range.end) stretches.push_back({start, range.end});
  return stretches;
}

int64_t Bases::known_bases(Range range) const {
  int64_t count = range.length();
  if (n_runs_.empty()) return count;
  for (const Range& run : n_runs_touching(range)) count -= overlap(run, range).length();
  return count;
}

void Bases::add_to(Checksum& checksum) const {
  checksum.add_values<int64_t>({&size_, 1});
  for (const std::vector<uint64_t>& block : full_blocks_) checksum.add_values<uint64_t>(block);
  checksum.add_values<uint64_t>(words_).add_values<Range>(n_runs_);
}

Bases packed(std::string_view letters) {
  Bases bases;
  std::ignore = bases.append(letters);
  return bases;
}

std::string describe_non_base(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  const std::string shown = std::isprint(byte) != 0 ? fmt::format("'{}'", letter) : fmt::format("byte 0x{:02x}", byte);
  std::string_view remedy = "a sequence may hold only IUPAC nucleotide codes";
  if (letter == '>' || letter == '@') remedy = "if files were joined without a newline, add one before it";
  if (letter == '-' || letter == '.') remedy = "remove alignment gaps first";
  if (std::isalpha(byte) != 0 || letter == '*') remedy = "dnamamba reads DNA and RNA, not protein";
  return fmt::format("{} is not a base; {}", shown, remedy);
}

}  // namespace dnamamba::io
