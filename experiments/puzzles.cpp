#include "experiments/puzzles.hpp"

#include <set>

namespace dnamamba::experiments {
namespace {

constexpr int kModulus = 5;

io::Token symbol_in(io::Random& random, int64_t first, int64_t count) {
  return static_cast<io::Token>(first + random.below(count));
}

int operated(int left, io::Token sign, int right) {
  if (sign == kTimes) return left * right % kModulus;
  return (left + (sign == kPlus ? right : kModulus - right)) % kModulus;
}

// Writes a digit, -digit, (digit), (-digit) or (left sign right) over those positions, and returns its value.
// NOLINTNEXTLINE(misc-no-recursion)
int write_expression(io::Random& random, Symbols& symbols, int64_t first, int64_t length) {
  constexpr int64_t kShortestOperation = 5;
  const int64_t last = first + length - 1;
  if (length <= 2) {
    symbols.shown[first] = kMinus;
    symbols.shown[last] = symbol_in(random, 0, kModulus);
    return operated(0, length == 2 ? kMinus : kPlus, symbols.shown[last]);
  }
  int value = 0;
  if (length < kShortestOperation) {
    value = write_expression(random, symbols, first + 1, length - 2);
  } else {
    const int64_t sign = first + 2 + random.below(length - 4);
    const int left = write_expression(random, symbols, first + 1, sign - first - 1);
    symbols.shown[sign] = symbol_in(random, kPlus, 3);
    value = operated(left, symbols.shown[sign], write_expression(random, symbols, sign + 1, last - sign - 1));
  }
  symbols.shown[first] = kOpen;
  symbols.shown[last] = kClose;
  symbols.wanted[last] = static_cast<int16_t>(value);
  return value;
}

}  // namespace

Symbols selective_copy(io::Random& random, int64_t length) {
  constexpr int64_t kCopied = 16;
  Symbols symbols(length);
  std::set<int64_t> places;
  while (std::ssize(places) < kCopied) places.insert(random.below(length - kCopied));
  int64_t marker = length - kCopied;
  for (const int64_t place : places) {
    symbols.shown[marker] = kPuzzleSymbols - 1;
    symbols.wanted[marker++] = symbols.shown[place] = symbol_in(random, 1, kPuzzleSymbols - 2);
  }
  return symbols;
}

Symbols induction(io::Random& random, int64_t length) {
  Symbols symbols(length);
  for (io::Token& symbol : symbols.shown) symbol = symbol_in(random, 1, kPuzzleSymbols - 1);
  const int64_t trigger = random.below(length - 2);
  symbols.shown[trigger] = symbols.shown.back() = 0;
  symbols.wanted.back() = symbols.shown[trigger + 1];
  return symbols;
}

Symbols parity(io::Random& random, int64_t length) {
  Symbols symbols(length);
  int sum = 0;
  for (int64_t i = 0; i < length; ++i) {
    sum += symbols.shown[i] = symbol_in(random, 0, 2);
    symbols.wanted[i] = static_cast<int16_t>(sum % 2);
  }
  return symbols;
}

Symbols arithmetic(io::Random& random, int64_t length) {
  Symbols symbols(length, kEquals);
  int sum = 0, term = 0;
  for (int64_t i = 0; i < length; i += 2) {
    const io::Token sign = i == 0 ? io::Token{kPlus} : symbols.shown[i - 1] = symbol_in(random, kPlus, 3);
    if (sign != kTimes) sum = operated(sum, kPlus, term);
    term = operated(sign == kTimes ? term : 0, sign, symbols.shown[i] = symbol_in(random, 0, kModulus));
    symbols.wanted[i] = static_cast<int16_t>(operated(sum, kPlus, term));
  }
  return symbols;
}

Symbols bracketed_arithmetic(io::Random& random, int64_t length) {
  Symbols symbols(length, kEquals);
  const int value = write_expression(random, symbols, 0, length - 1);
  symbols.wanted.back() = static_cast<int16_t>(value);
  return symbols;
}

Symbols last_answer_only(Symbols symbols) {
  const auto last = std::find_if(symbols.wanted.rbegin(), symbols.wanted.rend(),
                                 [](int16_t answer) { return answer != Symbols::kAnything; });
  std::fill(last + 1, symbols.wanted.rend(), Symbols::kAnything);
  return symbols;
}

}  // namespace dnamamba::experiments
