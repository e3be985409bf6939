#include "io/sequence/artefacts.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <span>
#include <unordered_map>

namespace dnamamba::io {
namespace {

// In a longer read, adapters and tails are too small a share to sway a call.
constexpr int64_t kLongestTrimmed = 1024;
constexpr int64_t kFewestKept = 20, kShortestTail = 10, kSeed = 16, kFlank = 8;

// As they appear after the insert. N stands for the bases of a barcode and of its inner flank.
constexpr std::array<std::string_view, 14> kAdapters{
    "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC",                  // TruSeq, read 1
    "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT",                   // TruSeq, read 2
    "CTGTCTCTTATACACATCTCCGAGCCCACGAGAC",                  // Nextera, read 1
    "CTGTCTCTTATACACATCTGACGCTGCCGACGA",                   // Nextera, read 2
    "ATCTCGTATGCCGTCTTCTGCTTG",                            // P7
    "GTGTAGATCTCGGTGGTCGCCGTATCATT",                       // P5
    "TGGAATTCTCGGGTGCCAAGG",                               // small RNA
    "AGCAATACGTAACTGAACGAAGTACATT",                        // Nanopore ligation
    "NNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNTTAACCTTAGCAATACG",   // Nanopore native barcodes
    "TGAAGCGGCGCACGAAAAACGCGAAAGCGTTTCACGATAAATGCGAAAAC",  // Nanopore rapid, with or without a barcode
    "GCAATATCAGCACCAACAGAAAGGTTAA",                        // Nanopore PCR barcodes, first primer
    "GAAGATAGAGCGACAGGCAAGTAGGTTAA",                       // and second
    "AAGTCGGAGGCCAAGCGGTCTTAGGAAGACAA",                    // MGI, read 1
    "AAGTCGGATCGTAGCCATGTCGTTCTGTGAGCCAAGGAGTTG",          // MGI, read 2
};

constexpr uint16_t flank_code(std::string_view flank) {
  uint16_t code = 0;
  for (const char letter : flank) code = code << 2U | kBaseLetters.find(letter);
  return code;
}

constexpr uint16_t kOpensReadCode = flank_code("AAGGTTAA"), kFollowsInsertCode = flank_code("AGGTGCTG");

// Every 16 bases of an adapter, on both strands, at two bits a base.
struct Seeds {
  struct Place {
    Strand strand;
    int64_t offset;  // from the adapter's start
  };

  Seeds() {
    endings.set(kOpensReadCode).set(kFollowsInsertCode);
    for (const std::string_view adapter : kAdapters) {
      uint32_t forward = 0, reverse = 0;
      const auto first_known = static_cast<int64_t>(adapter.find_first_not_of('N'));
      for (int64_t end = first_known + 1; end <= std::ssize(adapter); ++end) {
        const auto code = static_cast<uint32_t>(kBaseLetters.find(adapter[end - 1]));
        forward = forward << 2U | code;
        reverse = reverse >> 2U | (3 - code) << 30U;
        if (end < first_known + kSeed) continue;
        places.insert({{forward, {Strand::forward, end - kSeed}}, {reverse, {Strand::reverse, end - kSeed}}});
        endings.set(forward % endings.size()).set(reverse % endings.size());
        openings.set(forward / endings.size()).set(reverse / endings.size());
      }
    }
  }

  // The seeds' first and last eight bases, as a filter before the map. The endings also hold the barcodes' flanks.
  std::bitset<1U << 16U> openings, endings;
  std::unordered_map<uint32_t, Place> places;
};

// A Nanopore native barcode is any 24 bases, give or take two, between the kit's flanks. For one that starts at
// `start`, returns where that flank after it ends.
std::optional<int64_t> barcode_end(std::span<const Token> tokens, int64_t start, std::string_view flank) {
  constexpr int64_t kShortestBarcode = 22, kLongestBarcode = 26;
  const auto is_letter = [](char letter, Token token) { return letter == "ACGTN"[token - kTokenA]; };
  for (int64_t at = start + kShortestBarcode; at <= start + kLongestBarcode && at + kFlank <= std::ssize(tokens);
       ++at) {
    if (std::equal(flank.begin(), flank.end(), tokens.begin() + at, is_letter)) return at + kFlank;
  }
  return std::nullopt;
}

// Narrows the insert by a barcode whose first flank ends at `end` and has that code.
void cut_barcode(std::span<const Token> tokens, int64_t end, uint16_t code, Range& insert) {
  if (code == kOpensReadCode) insert.start = std::max(insert.start, barcode_end(tokens, end, "CAGCACCT").value_or(0));
  if (code == kFollowsInsertCode && barcode_end(tokens, end, "TTAACCTT"))
    insert.end = std::min(insert.end, end - kFlank);
}

Range between_adapters(std::span<const Token> tokens) {
  static const Seeds seeds;
  Range insert{0, std::ssize(tokens)};
  uint32_t seed = 0;
  for (int64_t end = 1; end <= std::ssize(tokens); ++end) {
    seed = seed << 2U | static_cast<uint32_t>(tokens[end - 1] - kTokenA) % 4;
    if (!seeds.endings[seed % seeds.endings.size()]) [[likely]]
      continue;
    const auto is_known = [&](int64_t count) {
      return count <= end && std::ranges::count(tokens.subspan(end - count, count), kTokenN) == 0;
    };
    if (is_known(kFlank)) cut_barcode(tokens, end, static_cast<uint16_t>(seed), insert);
    if (!seeds.openings[seed / seeds.endings.size()]) continue;
    const auto found = seeds.places.find(seed);
    if (found == seeds.places.end() || !is_known(kSeed)) continue;
    const auto [strand, offset] = found->second;
    if (strand == Strand::forward) {
      insert.end = std::min(insert.end, end - kSeed - offset);
    } else {
      insert.start = std::max(insert.start, end + offset);
    }
  }
  // A read may start inside an adapter: an adapter dimer lacks TruSeq's first A.
  insert = {std::min<int64_t>(insert.start, std::ssize(tokens)), std::max<int64_t>(insert.end, 0)};
  if (insert.start <= insert.end) return insert;
  // Adapters that join two molecules leave one on each side.
  const Range before{0, insert.end}, after{insert.start, std::ssize(tokens)};
  if (before.length() == after.length()) return {};
  return before.length() > after.length() ? before : after;
}

// A run of one base from `first` on, in which up to one in eight may be another. N counts for neither.
template <class Iterator>
int64_t tail_length(const Iterator& first, int64_t room, Token base) {
  constexpr int64_t kMissCost = 7, kMostMissesInARow = 8;
  // Genomes have longer runs of A and T.
  const int64_t shortest = base == kTokenA || base == kTokenT ? 2 * kShortestTail : kShortestTail;
  int64_t score = 0, best_score = 0, matches = 0, length = 0;
  for (int64_t at = 0; at < room && score >= best_score - kMostMissesInARow * kMissCost; ++at) {
    // Without a branch, which random bases would defeat.
    const int64_t is_match = first[at] == base, is_n = first[at] == kTokenN;
    matches += is_match;
    score += is_match - kMissCost * (1 - is_match - is_n);
    if (score <= best_score) continue;
    best_score = score;
    if (matches >= shortest) length = at + 1;
  }
  return length;
}

bool is_one_base(const Bases& bases, Range range) {
  const int64_t known = bases.known_bases(range), most_others = known / 10;
  if (known < kFewestKept) return false;
  std::array<int64_t, 5> counts{};
  std::array<Token, 32> tokens{};
  for (int64_t start = range.start; start < range.end; start += std::ssize(tokens)) {
    const Range part{start, std::min(range.end, start + std::ssize(tokens))};
    bases.write_tokens(part, Strand::forward, tokens.data());
    for (int64_t at = 0; at < part.length(); ++at) ++counts[tokens[at] - kTokenA];
    const auto [a, c, g, t, n] = counts;
    if (a + c + g + t - std::max({a, c, g, t}) > most_others) return false;
  }
  return true;
}

// Four fifths of its bases repeat those a unit before. AT-rich genomes reach about half.
bool is_tandem_repeat(std::span<const Token> tokens) {
  constexpr size_t kLongestUnit = 7;
  for (size_t unit = 1; unit <= kLongestUnit; ++unit) {
    uint16_t same = 0;
    for (size_t at = unit; at < tokens.size(); ++at) same += tokens[at] == tokens[at - unit] ? 1 : 0;
    if (size_t{5} * same >= 4 * (tokens.size() - unit)) return true;
  }
  return false;
}

// Bisulfite spares little C but that of a methylated CG. The other strand's reads lack G.
bool is_converted(std::span<const Token> tokens) {
  constexpr int kFewestSpared = 10, kSparedForEachMissed = 12;
  uint16_t c = 0, g = 0, cg = 0;
  for (const Token token : tokens) {
    c += token == kTokenC ? 1 : 0;
    g += token == kTokenG ? 1 : 0;
  }
  // As a product it has no branch, so the loop vectorises.
  for (size_t at = 1; at < tokens.size(); ++at)
    cg += (tokens[at - 1] == kTokenC ? 1 : 0) * (tokens[at] == kTokenG ? 1 : 0);
  return std::max(c, g) - cg >= std::max(kFewestSpared, kSparedForEachMissed * (std::min(c, g) - cg));
}

}  // namespace

std::string_view misleading_composition(const Bases& bases, Range range) {
  std::array<Token, kLongestTrimmed> buffer;
  std::string_view found;
  // Every part of a long one must be so.
  const int64_t parts = (range.length() + kLongestTrimmed - 1) / kLongestTrimmed;
  for (int64_t part = 0; part < parts; ++part) {
    const Range own{range.start + range.length() * part / parts, range.start + range.length() * (part + 1) / parts};
    if (bases.known_bases(own) < kFewestKept) continue;
    bases.write_tokens(own, Strand::forward, buffer.data());
    const auto tokens = std::span<const Token>(buffer).first(own.length());
    if (is_tandem_repeat(tokens)) {
      if (found.empty()) found = "low_complexity";
    } else if (is_converted(tokens)) {
      found = "bisulfite";
    } else {
      return {};
    }
  }
  return found;
}

Screened screen_window(const Bases& record, Range window) {
  return {window, is_one_base(record, window) ? "low_complexity" : ""};
}

Screened screen_read(const Bases& read) {
  const Range whole{0, read.size()};
  if (read.size() > kLongestTrimmed) return screen_window(read, whole);
  std::array<Token, kLongestTrimmed> buffer;
  read.write_tokens(whole, Strand::forward, buffer.data());
  const auto tokens = std::span<const Token>(buffer).first(read.size());
  const auto is_too_little = [&](Range kept) {
    return kept != whole && (kept.length() < kFewestKept || read.known_bases(kept) < kFewestKept);
  };

  const Range insert = between_adapters(tokens);
  if (is_too_little(insert)) return {whole, "adapter"};
  Range kept{std::max(insert.start, tail_length(tokens.begin(), read.size(), kTokenC)),
             std::min(insert.end, read.size() - tail_length(tokens.rbegin(), read.size(), kTokenG))};
  // A transcript's tail comes before the adapter.
  kept = {kept.start + tail_length(tokens.begin() + kept.start, kept.length(), kTokenT),
          kept.end - tail_length(tokens.rend() - kept.end, kept.length(), kTokenA)};
  if (is_too_little(kept) || is_one_base(read, kept)) return {whole, "low_complexity"};
  return {kept, {}};
}

}  // namespace dnamamba::io
