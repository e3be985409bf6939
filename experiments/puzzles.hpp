// The synthetic tasks. Each has at most 16 symbols, and gives a sequence of exactly that length.
#pragma once

#include "experiments/symbols.hpp"
#include "io/base/random.hpp"

namespace dnamamba::experiments {

inline constexpr int64_t kPuzzleSymbols = 16;

// 16 data symbols (1 to 14) lie at random among noise (0). At the 16 markers (15) that end it, they are wanted in
// order.
Symbols selective_copy(io::Random& random, int64_t length);

// A trigger (0) occurs once among other symbols, and again at the end, where what followed it is wanted.
Symbols induction(io::Random& random, int64_t length);

// In these three, the answer so far is wanted wherever the input could have ended.

// Bits, and the parity of their sum.
Symbols parity(io::Random& random, int64_t length);

// Digits (0 to 4) with these between them, modulo 5. Products bind first.
enum Sign : uint8_t { kPlus = 5, kMinus, kTimes, kOpen, kClose, kEquals };
Symbols arithmetic(io::Random& random, int64_t length);

// One expression with brackets around every operation, then `=`. A bracket's value is wanted where it closes.
Symbols bracketed_arithmetic(io::Random& random, int64_t length);

// Without the answers before the last.
Symbols last_answer_only(Symbols symbols);

}  // namespace dnamamba::experiments
