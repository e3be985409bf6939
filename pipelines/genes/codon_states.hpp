// An automaton over coding bases, read from left to right, that remembers as much of a codon as it takes to tell a
// stop.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "io/sequence/transcript.hpp"

namespace dnamamba::pipelines {

class CodonStates {
 public:
  // States 0, 1 and 2 have read so many letters of a codon that cannot become a stop. The others' could.
  static constexpr int kMost = 8, kNone = -1;

  explicit CodonStates(io::Strand strand) {
    std::vector<std::string> stops, prefixes{"", "x", "xx"};
    for (size_t i = 0; i < 64; ++i) {
      const std::string codon{io::kBaseLetters[i / 16], io::kBaseLetters[i / 4 % 4], io::kBaseLetters[i % 4]};
      if (io::is_stop_codon(codon, strand)) stops.push_back(codon);
    }
    for (size_t state = 0; state < prefixes.size(); ++state) {
      letters_read_[state] = static_cast<int>(prefixes[state].size());
      for (size_t base = 0; base < io::kBaseLetters.size(); ++base) {
        const std::string read = prefixes[state] + io::kBaseLetters[base];
        int& next = next_[state][slot_of(io::kBaseLetters[base])] = static_cast<int>(read.size() % 3);
        if (std::ranges::none_of(stops, [&](const std::string& stop) { return stop.starts_with(read); })) continue;
        next = read.size() == 3 ? kNone : static_cast<int>(prefixes.size());
        if (next != kNone) prefixes.push_back(read);
      }
    }
  }

  [[nodiscard]] int letters_read(int state) const { return letters_read_[state]; }
  // None after a stop codon or an N.
  [[nodiscard]] int next(int state, char letter) const { return letter == 'N' ? kNone : next_[state][slot_of(letter)]; }

 private:
  // These two bits differ among A, C, G and T.
  static size_t slot_of(char letter) { return letter / 2 % 4; }

  std::array<int, kMost> letters_read_{};
  std::array<std::array<int, io::kBaseCount>, kMost> next_{};
};

}  // namespace dnamamba::pipelines
