#include "io/sequence/copy_hints.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace dnamamba::io {
namespace {

constexpr int kSeedLength = 12;
constexpr int kComparedBases = 32, kRecentBases = 8;
constexpr int kOccurrencesTried = 2;
constexpr size_t kCopiesFollowed = 4;
constexpr int kMostMismatches = 16;

// For each token, where the seed that ends with it last ended, on either strand, or 0.
std::vector<int32_t> last_occurrences(std::span<const Token> tokens) {
  constexpr uint32_t kNoSeed = ~0U, kSeedMask = (1U << 2U * kSeedLength) - 1;
  std::vector<uint32_t> seeds(tokens.size());
  uint32_t forward = 0, reverse = 0;
  for (size_t i = 0, known = 0; i < tokens.size(); ++i) {
    const uint32_t base = (tokens[i] - kTokenA) & 3U;
    known = tokens[i] == kTokenN ? 0 : known + 1;
    forward = (forward << 2U | base) & kSeedMask;
    reverse = reverse >> 2U | (3 - base) << 2U * (kSeedLength - 1);
    seeds[i] = known >= kSeedLength ? std::min(forward, reverse) : kNoSeed;
  }

  // Collisions are probed, not overwritten, or the table's size would let later bases change earlier hints.
  struct Entry {
    uint32_t seed = kNoSeed;
    int32_t end = 0;
  };
  std::vector<Entry> table(2 * std::bit_ceil(tokens.size()));
  const auto home_of = [&](uint32_t seed) {
    const uint32_t hash = seed * 0x9e3779b1U;
    return hash * table.size() >> 32U;
  };
  std::vector<int32_t> ends(tokens.size());
  for (size_t i = 0; i < seeds.size(); ++i) {
    constexpr size_t kAhead = 16;
    __builtin_prefetch(&table[home_of(seeds[std::min(i + kAhead, seeds.size() - 1)])]);
    if (seeds[i] == kNoSeed) continue;
    size_t place = home_of(seeds[i]);
    while (table[place].seed != seeds[i] && table[place].seed != kNoSeed) place = (place + 1) & (table.size() - 1);
    ends[i] = table[place].end;
    table[place] = {seeds[i], static_cast<int32_t>(i)};
  }
  return ends;
}

// A bit for each of the last bases up to these two, from the lowest bit backwards.
uint32_t mismatches_up_to(const Token* one, const Token* other) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kOnes = 0x0101010101010101U;
  uint32_t bits = 0;
  for (int back = kComparedBases - 1; back > 0; back -= 8) {
    uint64_t left = 0, right = 0;
    std::memcpy(&left, one - back, sizeof left);
    std::memcpy(&right, other - back, sizeof right);
    const uint64_t differing = ((left ^ right) + 0x7f * kOnes) >> 7U & kOnes;
    bits = bits << 8U | static_cast<uint32_t>(differing * 0x8040201008040201U >> 56U);
  }
  return bits;
}

struct Copy {
  int32_t source = 0;                               // of the last base; 0 for no copy
  uint32_t mismatches = ~0U;                        // as `mismatches_up_to` gives them
  int all = kComparedBases, recent = kRecentBases;  // their counts

  void advance(bool differs) {
    const int added = differs ? 1 : 0;
    all += added - static_cast<int>(mismatches >> (kComparedBases - 1));
    recent += added - static_cast<int>(mismatches >> (kRecentBases - 1) & 1U);
    mismatches = mismatches << 1U | added;
    ++source;
  }

  // Recent mismatches count twice, because an indel ends a copy.
  [[nodiscard]] int cost() const { return all + recent; }

  [[nodiscard]] int grade() const {
    constexpr std::array<uint8_t, kMostMismatches + 1> kOfAll{0, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5, 6, 6, 6, 7, 7, 7};
    return 4 * kOfAll[all] + std::min(3, recent);
  }
};

// The tokens and then their reverse complement, so that a copy on either strand is followed forwards.
class CopyFollower {
 public:
  explicit CopyFollower(std::span<const Token> tokens)
      : text_(2 * (tokens.size() + kMargin), kTokenN), ends_(last_occurrences(tokens)) {
    std::ranges::copy(tokens, text_.begin() + kMargin);
    std::ranges::transform(tokens, text_.rbegin() + kMargin,
                           [](Token token) -> Token { return token == kTokenN ? token : kTokenA + kTokenT - token; });
  }

  CopyHints after(int32_t position) {
    const int32_t here = kMargin + position;
    for (Copy& copy : copies_) {
      if (copy.source == 0) break;
      copy.advance(text_[copy.source + 1] != text_[here]);
      if (copy.all > kMostMismatches || text_[copy.source + 1] == kTokenN) copy = {};
    }
    for (size_t i = 1; i < copies_.size(); ++i) settle(i);
    int32_t end = ends_[position];
    for (int tried = 0; tried < kOccurrencesTried && end != 0; ++tried, end = ends_[end]) {
      const int32_t start = kMargin + end - kSeedLength + 1;
      if (std::memcmp(&text_[start], &text_[here - kSeedLength + 1], kSeedLength) == 0) {
        offer(kMargin + end, here);
      } else if (start + kComparedBases - 1 <= here) {  // or it would compare bases that are yet to come
        offer(static_cast<int32_t>(text_.size()) - 1 - start, here);
      }
    }
    CopyHints hints{};
    for (size_t i = 0; i < hints.size() && copies_[i].source != 0; ++i)
      hints[i] = 1 + 4 * copies_[i].grade() + text_[copies_[i].source + 1] - kTokenA;
    return hints;
  }

 private:
  static constexpr int32_t kMargin = kComparedBases;

  void offer(int32_t source, int32_t here) {
    if (text_[source + 1] == kTokenN || std::ranges::find(copies_, source, &Copy::source) != copies_.end()) return;
    const uint32_t bits = mismatches_up_to(&text_[source], &text_[here]);
    const Copy copy{source, bits, std::popcount(bits), 0};  // the seed has matched
    if (copy.cost() >= copies_.back().cost() || copy.all > kMostMismatches) return;
    copies_.back() = copy;
    settle(copies_.size() - 1);
  }

  void settle(size_t index) {
    for (; index > 0 && copies_[index].cost() < copies_[index - 1].cost(); --index)
      std::swap(copies_[index], copies_[index - 1]);
  }

  std::vector<Token> text_;
  std::vector<int32_t> ends_;
  std::array<Copy, kCopiesFollowed> copies_;
};

}  // namespace

std::vector<CopyHints> find_copy_hints(std::span<const Token> tokens) {
  CopyFollower follower(tokens);
  std::vector<CopyHints> hints(tokens.size());
  for (size_t i = 0; i < tokens.size(); ++i) hints[i] = follower.after(static_cast<int32_t>(i));
  return hints;
}

}  // namespace dnamamba::io
