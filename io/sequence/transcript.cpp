#include "io/sequence/transcript.hpp"

#include <algorithm>

namespace dnamamba::io {
namespace {

int64_t length_of_all(const std::vector<Range>& ranges) {
  int64_t length = 0;
  for (const Range& range : ranges) length += range.length();
  return length;
}

std::string spliced(const Bases& contig, std::vector<Range> parts, Strand strand) {
  if (strand == Strand::reverse) std::ranges::reverse(parts);
  std::string letters;
  for (const Range& part : parts) letters += contig.letters(part, strand);
  return letters;
}

// Along its exons, and past the last of them. Fewer than three where the contig ends.
std::vector<Range> bases_after_coding(const Transcript& transcript, int64_t contig_length) {
  const bool is_forward = transcript.strand == Strand::forward;
  const std::vector<Range> introns = transcript.introns();
  std::vector<Range> bases;
  int64_t at = is_forward ? transcript.coding.back().end : transcript.coding.front().start - 1;
  for (; bases.size() < 3 && at >= 0 && at < contig_length; at += is_forward ? 1 : -1) {
    for (const Range& intron : introns) {
      if (intron.holds(at)) at = is_forward ? intron.end : intron.start - 1;
    }
    bases.push_back({at, at + 1});
  }
  return joined_ranges(bases);
}

bool take_in_stop_codon(Transcript& transcript, const Bases& contig) {
  const std::vector<Range> codon = bases_after_coding(transcript, contig.size());
  if (!is_stop_codon(spliced(contig, codon, transcript.strand))) return false;
  for (std::vector<Range>* parts : {&transcript.exons, &transcript.coding}) {
    parts->insert(parts->end(), codon.begin(), codon.end());
    *parts = joined_ranges(*parts);
  }
  return true;
}

}  // namespace

char amino_acid(std::string_view word, Strand strand) {
  // Codons in alphabetical order.
  constexpr std::string_view kCode = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF";
  size_t codon = 0;
  for (size_t i = 0; i < 3; ++i) {
    const size_t base = kBaseLetters.find(word[strand == Strand::forward ? i : 2 - i]);
    if (base == std::string_view::npos) return 'X';
    codon = kBaseCount * codon + (strand == Strand::forward ? base : kBaseCount - 1 - base);
  }
  return kCode[codon];
}

int64_t Transcript::coding_length() const { return length_of_all(coding); }

std::vector<Range> Transcript::introns() const {
  std::vector<Range> gaps;
  for (size_t i = 1; i < exons.size(); ++i) gaps.push_back({exons[i - 1].end, exons[i].start});
  return gaps;
}

std::vector<int64_t> Transcript::phases() const {
  std::vector<int64_t> result;
  int64_t on_left = 0;
  const int64_t length = coding_length();
  for (const Range& part : coding) {
    const int64_t before = strand == Strand::forward ? on_left : length - on_left - part.length();
    result.push_back((phase + 2 * before) % 3);
    on_left += part.length();
  }
  return result;
}

int64_t Transcript::coding_position(int64_t index) const {
  if (strand == Strand::reverse) index = coding_length() - 1 - index;
  auto part = coding.begin();
  for (; index >= part->length(); ++part) index -= part->length();
  return part->start + index;
}

std::vector<Range> joined_ranges(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::start);
  std::vector<Range> joined;
  for (const Range& next : ranges) {
    if (!joined.empty() && joined.back().end >= next.start) {
      joined.back().end = std::max(joined.back().end, next.end);
    } else {
      joined.push_back(next);
    }
  }
  return joined;
}

bool check_frame(Transcript& transcript, const Bases& contig) {
  if (transcript.coding_length() < transcript.phase + 3) return false;
  const std::string letters = spliced(contig, transcript.coding, transcript.strand).substr(transcript.phase);
  transcript.has_start = transcript.phase == 0 && letters.starts_with("ATG");
  for (size_t at = 0; at + 3 <= letters.size(); at += 3) {
    if (!is_stop_codon(std::string_view(letters).substr(at, 3))) continue;
    transcript.has_stop = true;
    return at + 3 == letters.size();
  }
  transcript.has_stop = letters.size() % 3 == 0 && take_in_stop_codon(transcript, contig);
  return true;
}

}  // namespace dnamamba::io
