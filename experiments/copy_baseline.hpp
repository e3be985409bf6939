// Predictors of the next base without a network, to show how much of a model's gain counting and copying give.
#pragma once

#include <array>

#include "io/sequence/copy_hints.hpp"
#include "io/sequence/genome.hpp"

namespace dnamamba::experiments {

// A Markov chain of order 11, counted on both strands. With copying, each copy hint also adds a weight to the
// log-probability of its base.
class CopyBaseline {
 public:
  CopyBaseline(const io::Genome& genome, const io::Intervals& training);

  // Fits the weights, for windows of that length.
  void learn_to_copy(const io::Intervals& training, int64_t length);
  // On the forward strand in windows of that length, as `evaluate` measures a model.
  [[nodiscard]] double bits_per_base(const io::Intervals& intervals, int64_t length);

 private:
  // Returns the windows' bits per base, and takes a gradient step on the weights at each base with that learning rate.
  double read(const io::Intervals& windows, double rate);

  const io::Genome& genome_;
  std::vector<std::vector<double>> chains_;  // by order, for the start of a window
  bool copies_ = false;
  // By how many copies there are, the copy's rank, and its grade.
  std::vector<double> weights_;
};

}  // namespace dnamamba::experiments
