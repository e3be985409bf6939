// Classifiers without a network, to show how much of a species' signal lies in its composition or its gaps.
#pragma once

#include <functional>

#include "io/sequence/genome.hpp"

namespace dnamamba::experiments {

// From a window to its class.
using Guesser = std::function<size_t(const io::Interval&)>;

// Each file's class, counted from 0.
struct LabelledGenome {
  const io::Genome& genome;
  std::vector<size_t> labels;

  [[nodiscard]] size_t label(const io::Interval& interval) const {
    return labels[genome.contigs[interval.contig].file];
  }
  [[nodiscard]] size_t class_count() const;
};

// K-mer counts on both strands, indexed by the k-mer in base 4, with a pseudocount of 1.
std::vector<double> count_words(const io::Genome& genome, const io::Intervals& intervals, int64_t length);
// From those counts, a Markov chain: for each word, the log-probability of its last base after the others.
std::vector<double> log_probabilities_of_last(std::vector<double> counts);

// A chain of order 8 for each class.
Guesser markov_chains(const LabelledGenome& data, const io::Intervals& training);

// The class that most often has about that many Ns in a window.
Guesser gap_counter(const LabelledGenome& data, const io::Intervals& training_windows);

}  // namespace dnamamba::experiments
