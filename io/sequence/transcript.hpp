// Protein-coding genes, under the standard genetic code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/sequence/genome.hpp"

namespace dnamamba::io {

// Whether those letters of the forward strand are a stop codon on that one.
inline bool is_stop_codon(std::string_view word, Strand strand = Strand::forward) {
  return strand == Strand::forward ? word == "TAA" || word == "TAG" || word == "TGA"
                                   : word == "TTA" || word == "CTA" || word == "TCA";
}

// Of three such letters: `*` for a stop, and X if one is N.
char amino_acid(std::string_view word, Strand strand = Strand::forward);

struct Transcript {
  Strand strand = Strand::forward;
  std::vector<Range> exons, coding;  // from left to right; the stop codon counts as coding
  int64_t phase = 0;                 // the coding bases before the first whole codon
  bool has_start = false, has_stop = false;

  [[nodiscard]] Range span() const { return {exons.front().start, exons.back().end}; }
  [[nodiscard]] int64_t coding_length() const;
  [[nodiscard]] std::vector<Range> introns() const;
  // For each coding part, its bases before its first whole codon, as GFF3 has them.
  [[nodiscard]] std::vector<int64_t> phases() const;
  // The position of that coding base, counted from the 5' end.
  [[nodiscard]] int64_t coding_position(int64_t index) const;

  // Calls visit(position, its place in its codon from 0) for those in the range.
  template <class Visit>
  void for_each_coding_base(Range range, const Visit& visit) const {
    const int64_t length = coding_length();
    int64_t on_left = 0;
    for (const Range& part : coding) {
      const Range seen = overlap(part, range);
      for (int64_t at = seen.start; at < seen.end; ++at) {
        const int64_t index = on_left + at - part.start;
        visit(at, ((strand == Strand::forward ? index : length - 1 - index) + 3 - phase) % 3);
      }
      on_left += part.length();
    }
  }
};

// Sorted, with those that overlap or touch made one.
std::vector<Range> joined_ranges(std::vector<Range> ranges);

// Finds its start and stop codons in the sequence, and takes in a stop codon that was left outside its coding parts.
// Returns false if it has no whole codon, or a stop codon before its end.
bool check_frame(Transcript& transcript, const Bases& contig);

}  // namespace dnamamba::io
