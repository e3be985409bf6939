#include "io/sequence/same_sequence.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>
#include <string>
#include <tuple>

#include "io/base/checksum.hpp"
#include "io/base/random.hpp"

namespace dnamamba::io {
namespace {

// Shorter sequences are alike by chance.
constexpr int64_t kShortestNearCopy = 16;

// A sequence from some place on, in either direction and on either strand. Past its end it reads N.
struct Reading {
  std::string_view letters;
  int64_t start = 0, step = 1;
  bool complements = false;

  [[nodiscard]] int64_t size() const { return step > 0 ? std::ssize(letters) - start : start + 1; }
  [[nodiscard]] Reading backwards() const { return {letters, start - step, -step, complements}; }
  char operator[](int64_t offset) const {
    const char letter = offset < size() ? letters[start + step * offset] : 'N';
    return complements && letter != 'N' ? "TGCA"[kBaseLetters.find(letter)] : letter;
  }
};

struct Extension {
  int64_t length = 0, edits = 0;
  bool reaches_end = false;
};

// Greedy, with an X-drop: at a difference it takes the edit after which most of the next bases agree.
Extension extend(const Reading& one, const Reading& other) {
  constexpr int64_t kEditCost = 4, kDrop = 24, kDropAtEnd = 8, kLookAhead = 12, kGapDoubt = 3;
  constexpr std::array<std::array<int64_t, 2>, 7> kEdits{{{1, 1}, {1, 0}, {0, 1}, {2, 0}, {0, 2}, {3, 0}, {0, 3}}};
  int64_t x = 0, y = 0, edits = 0, score = 0, best_score = 0;
  const auto agrees = [&](int64_t dx, int64_t dy) { return one[x + dx] == other[y + dy] && one[x + dx] != 'N'; };
  const auto promise = [&](const std::array<int64_t, 2>& edit) {
    int64_t count = edit[0] == edit[1] ? kGapDoubt : 0;
    for (int64_t i = 0; i < kLookAhead; ++i) count += agrees(edit[0] + i, edit[1] + i) ? 1 : 0;
    return count;
  };
  Extension best;
  while (true) {
    for (; agrees(0, 0); ++x, ++y) ++score;
    const bool at_end = x >= one.size() || y >= other.size();
    if (score >= best_score - (at_end ? kDropAtEnd : 0)) best = {std::min(x, y), edits, at_end};
    best_score = std::max(best_score, score);
    if (at_end || score < best_score - kDrop) return best;
    const auto [dx, dy] = *std::ranges::max_element(kEdits, {}, promise);
    x += dx;
    y += dy;
    edits += std::max(dx, dy);
    score -= kEditCost * std::max(dx, dy);
  }
}

bool are_near_copies(Extension before, Extension after, int64_t shorter) {
  constexpr int64_t kBasesPerEdit = 8, kShortestOverlap = 20;
  const int64_t length = before.length + after.length;
  if (kBasesPerEdit * (before.edits + after.edits) > length) return false;
  return 5 * length >= 4 * shorter ||
         (before.reaches_end && after.reaches_end && 2 * length >= shorter && length >= kShortestOverlap);
}

struct Occurrence {
  uint32_t kmer = 0, sequence = 0;  // the k-mer is the lower of its two strands'
  uint32_t position : 31 = 0, is_reversed : 1 = 0;
};

struct Sampling {
  int64_t k = 0, one_in = 1;
};

// A k-mer should be rare by chance, yet fit between the edits of a short sequence, which should keep about 64.
Sampling choose_sampling(std::vector<int64_t> lengths) {
  constexpr int64_t kShortestK = 8, kLongestK = 16, kKmersEach = 64, kMostKmers = int64_t{1} << 25U;
  int64_t total = 0;
  for (const int64_t length : lengths) total += length;
  std::ranges::sort(lengths);
  const int64_t short_length = lengths[lengths.size() / 10];
  const auto rare_k = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(16 * total)) + 1) / 2;
  return {std::clamp(std::min(rare_k, short_length / 2), kShortestK, kLongestK),
          std::max({int64_t{1}, short_length / kKmersEach, total / kMostKmers})};
}

void add_occurrences(std::string_view letters, uint32_t sequence, Sampling sampling, std::vector<Occurrence>& all) {
  const auto bits = static_cast<unsigned>(2 * sampling.k);
  uint64_t forward = 0, reverse = 0;
  for (int64_t end = 1, known = 0; end <= std::ssize(letters); ++end) {
    const uint64_t code = kBaseLetters.find(letters[end - 1]) % 4;
    known = letters[end - 1] == 'N' ? 0 : known + 1;
    forward = (forward << 2U | code) % (uint64_t{1} << bits);
    reverse = reverse >> 2U | (3 - code) << (bits - 2);
    const auto kmer = static_cast<uint32_t>(std::min(forward, reverse));
    if (known >= sampling.k && Random{kmer}.below(sampling.one_in) == 0)
      all.push_back({kmer, sequence, static_cast<uint32_t>(end - sampling.k), reverse < forward ? 1U : 0U});
  }
}

std::vector<std::vector<size_t>> find_near_copies(const std::vector<std::string>& sequences) {
  constexpr size_t kComparedWith = 4, kRemembered = size_t{1} << 20U;
  constexpr int64_t kDiagonalsAlike = 32, kLongAlignment = 256;
  std::vector<int64_t> known;
  known.reserve(sequences.size());
  for (const std::string& letters : sequences) known.push_back(std::ssize(letters) - std::ranges::count(letters, 'N'));
  const Sampling sampling = choose_sampling(known);
  std::vector<Occurrence> all;
  for (uint32_t index = 0; index < sequences.size(); ++index) {
    if (known[index] >= kShortestNearCopy) add_occurrences(sequences[index], index, sampling, all);
  }
  std::ranges::sort(
      all, {}, [](const Occurrence& each) { return std::tuple(each.kmer, each.sequence, uint32_t{each.position}); });

  std::vector<std::vector<size_t>> near(sequences.size());
  // Copies share many k-mers on one diagonal, which need be aligned only once.
  std::vector<int64_t> tried(kRemembered);
  for (size_t later = 1; later < all.size(); ++later) {
    for (size_t back = 1; back <= std::min(later, kComparedWith) && all[later - back].kmer == all[later].kmer; ++back) {
      const Occurrence one = all[later], other = all[later - back];
      if (one.sequence == other.sequence) continue;
      const Reading first{sequences[one.sequence], one.position};
      const Reading second = one.is_reversed == other.is_reversed
                                 ? Reading{sequences[other.sequence], other.position}
                                 : Reading{sequences[other.sequence], other.position + sampling.k - 1, -1, true};
      const int64_t pair = Random{one.sequence, other.sequence, second.step,
                                  (first.start - second.step * second.start) / kDiagonalsAlike}
                               .below(std::numeric_limits<int64_t>::max());
      if (tried[pair % kRemembered] == pair) continue;
      const Extension before = extend(first.backwards(), second.backwards()), after = extend(first, second);
      const bool are_copies = are_near_copies(before, after, std::min(known[one.sequence], known[other.sequence]));
      if (are_copies || before.length + after.length > kLongAlignment) tried[pair % kRemembered] = pair;
      if (!are_copies) continue;
      near[one.sequence].push_back(other.sequence);
      near[other.sequence].push_back(one.sequence);
    }
  }
  for (std::vector<size_t>& others : near) {
    std::ranges::sort(others);
    others.erase(std::unique(others.begin(), others.end()), others.end());
  }
  return near;
}

std::string lower_strand(const Bases& bases) {
  const Range whole{0, bases.size()};
  return std::min(bases.letters(whole), bases.letters(whole, Strand::reverse));
}

}  // namespace

uint64_t strandless_checksum(const Bases& bases) {
  constexpr int kHexadecimal = 16, kDigitsKept = 16;
  return std::stoull(Checksum().add(lower_strand(bases)).finish().substr(0, kDigitsKept), nullptr, kHexadecimal);
}

Copies::Copies(std::span<const Contig> sequences) : distinct(sequences.size()) {
  std::multimap<uint64_t, size_t> by_checksum;
  for (size_t index = 0; index < sequences.size(); ++index)
    by_checksum.emplace(strandless_checksum(sequences[index].bases), index);
  std::vector<std::string> letters;
  for (auto entry = by_checksum.begin(); entry != by_checksum.end(); ++entry) {
    if (entry == by_checksum.begin() || std::prev(entry)->first != entry->first)
      letters.push_back(lower_strand(sequences[entry->second].bases));
    distinct[entry->second] = letters.size() - 1;
  }
  if (!letters.empty()) near = find_near_copies(letters);
}

}  // namespace dnamamba::io
