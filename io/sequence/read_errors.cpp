#include "io/sequence/read_errors.hpp"

#include <cmath>
#include <tuple>

namespace dnamamba::io {
namespace {

struct Profile {
  double lowest_rate = 0, highest_rate = 0;  // a read's own is drawn between them, evenly in its logarithm
  double insertions = 0, deletions = 0;      // as shares of that rate; the rest are substitutions
  double homopolymer_factor = 1;             // on both, where a base repeats the one before
  double rise = 0;                           // the rate runs from 1 - rise to 1 + rise times its mean along the read
};

constexpr Profile kIllumina{0.001, 0.02, 0.01, 0.01, 1, 0.8};
constexpr Profile kOnt{0.01, 0.12, 0.15, 0.25, 2, 0};
constexpr Profile kHifi{0.0005, 0.01, 0.2, 0.2, 6, 0};

std::string misread(const std::string& letters, const Profile& profile, Random& random) {
  const double rate = profile.lowest_rate * std::pow(profile.highest_rate / profile.lowest_rate, random.uniform());
  const double step = 2 * profile.rise / static_cast<double>(letters.size());
  std::string read;
  read.reserve(letters.size() + 1);
  for (size_t at = 0; at < letters.size() && read.size() < letters.size(); ++at) {
    const char letter = letters[at];
    const bool repeats = at > 0 && letters[at - 1] == letter;
    const double here = rate * (1 - profile.rise + step * static_cast<double>(at));
    const double indels = here * (repeats ? profile.homopolymer_factor : 1);
    const double substituted = here * (1 - profile.insertions - profile.deletions);
    const double inserted = substituted + indels * profile.insertions, deleted = inserted + indels * profile.deletions;
    const double draw = letter == 'N' ? 1 : random.uniform();
    if (draw < substituted) {
      read += kBaseLetters[(kBaseLetters.find(letter) + 1 + random.below(3)) % 4];
    } else if (draw < inserted) {
      read += letter;
      read += repeats ? letter : kBaseLetters[random.below(4)];
    } else if (draw >= deleted) {
      read += letter;
    }
  }
  if (read.size() > letters.size()) read.pop_back();
  return read.find_first_not_of('N') == std::string::npos ? letters : read;
}

}  // namespace

Bases simulate_read(const Bases& genome, Range range, Strand strand, ReadErrors errors, Random& random) {
  const std::string letters = genome.letters(range, strand);
  if (errors == ReadErrors::mixed) errors = static_cast<ReadErrors>(random.below(4));
  if (errors == ReadErrors::none) return packed(letters);
  const Profile& long_reads = errors == ReadErrors::ont ? kOnt : kHifi;
  return packed(misread(letters, errors == ReadErrors::illumina ? kIllumina : long_reads, random));
}

void substitute(std::string& letters, double rate, Random& random) {
  if (rate <= 0) return;
  const auto gap = [&] { return std::floor(std::log1p(-random.uniform()) / std::log1p(-rate)); };
  for (double at = gap(); at < static_cast<double>(letters.size());) {
    char& letter = letters[static_cast<size_t>(at)];
    if (letter != 'N') letter = kBaseLetters[(kBaseLetters.find(letter) + 1 + random.below(3)) % 4];
    at += 1 + gap();
  }
}

void convert_with_bisulfite(std::string& letters, Random& random) {
  const char* change = random.coin() ? "CT" : "GA";
  const double methylated = 0.1 * random.uniform();
  for (char& letter : letters) {
    if (letter == change[0] && random.uniform() >= methylated) letter = change[1];
  }
}

std::string tandem_repeat(int64_t length, Random& random) {
  const int64_t unit = 1 + random.below(8);
  std::string letters;
  for (int64_t at = 0; at < length; ++at) letters += at < unit ? kBaseLetters[random.below(4)] : letters[at - unit];
  return letters;
}

Bases random_bases(int64_t length, Random& random) {
  const double gc = 0.2 + 0.6 * random.uniform();
  std::string letters(length, 'N');
  for (char& letter : letters) {
    const char* pair = random.uniform() < gc ? "CG" : "AT";
    letter = pair[random.below(2)];
  }
  return packed(letters);
}

}  // namespace dnamamba::io
