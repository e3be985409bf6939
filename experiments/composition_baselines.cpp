#include "experiments/composition_baselines.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace dnamamba::experiments {
namespace {

using ByClass = std::vector<std::vector<double>>;

constexpr int64_t kWordLength = 9;

size_t words_of(int64_t length) { return size_t{1} << (2U * length); }

// Visits each k-mer of that length that has no N, on both strands.
template <class Visit>
void for_each_word(const io::Genome& genome, const io::Interval& interval, int64_t length, const Visit& visit) {
  const io::Bases& bases = genome.bases(interval);
  for (const io::Range stretch : bases.known_stretches(interval.range)) {
    std::vector<io::Token> tokens(stretch.length());
    for (const io::Strand strand : {io::Strand::forward, io::Strand::reverse}) {
      bases.write_tokens(stretch, strand, tokens.data());
      size_t word = 0;
      for (int64_t i = 0; i < stretch.length(); ++i) {
        word = (word * io::kBaseCount + (tokens[i] - io::kTokenA)) % words_of(length);
        if (i + 1 >= length) visit(word);
      }
    }
  }
}

size_t highest(const std::vector<double>& scores) { return std::ranges::max_element(scores) - scores.begin(); }

}  // namespace

size_t LabelledGenome::class_count() const { return *std::ranges::max_element(labels) + 1; }

std::vector<double> count_words(const io::Genome& genome, const io::Intervals& intervals, int64_t length) {
  std::vector<double> counts(words_of(length), 1);
  for (const io::Interval& interval : intervals)
    for_each_word(genome, interval, length, [&](size_t word) { ++counts[word]; });
  return counts;
}

std::vector<double> log_probabilities_of_last(std::vector<double> counts) {
  for (auto context = counts.begin(); context != counts.end(); context += io::kBaseCount) {
    const double total = std::accumulate(context, context + io::kBaseCount, 0.0);
    std::transform(context, context + io::kBaseCount, context, [&](double count) { return std::log(count / total); });
  }
  return counts;
}

Guesser markov_chains(const LabelledGenome& data, const io::Intervals& training) {
  ByClass chains;
  for (size_t label = 0; label < data.class_count(); ++label) {
    io::Intervals own = training;
    std::erase_if(own, [&](const io::Interval& interval) { return data.label(interval) != label; });
    chains.push_back(log_probabilities_of_last(count_words(data.genome, own, kWordLength)));
  }
  return [&genome = data.genome, chains = std::move(chains)](const io::Interval& window) {
    std::vector<double> scores(chains.size());
    for_each_word(genome, window, kWordLength, [&](size_t word) {
      for (size_t label = 0; label < chains.size(); ++label) scores[label] += chains[label][word];
    });
    return highest(scores);
  };
}

Guesser gap_counter(const LabelledGenome& data, const io::Intervals& training_windows) {
  const auto bin_of = [&genome = data.genome](const io::Interval& window) {
    return std::bit_width(static_cast<uint64_t>(window.range.length() - genome.known_bases(window)));
  };
  constexpr size_t kBins = 64;
  std::vector<double> totals(data.class_count());
  for (const io::Interval& window : training_windows) ++totals[data.label(window)];
  ByClass shares(kBins, std::vector<double>(totals.size()));
  for (const io::Interval& window : training_windows)
    shares[bin_of(window)][data.label(window)] += 1 / totals[data.label(window)];
  return [bin_of, shares = std::move(shares)](const io::Interval& window) { return highest(shares[bin_of(window)]); };
}

}  // namespace dnamamba::experiments
