// Training on an alphabet other than DNA's.
#pragma once

#include "experiments/symbols.hpp"
#include "experiments/trial.hpp"
#include "io/base/random.hpp"

namespace dnamamba::experiments {

using Puzzle = std::function<Symbols(io::Random&, int64_t length)>;

struct SymbolTask {
  int64_t alphabet = 0;
  Puzzle draw;
  // The held-out sequences, by their number.
  std::function<Symbols(int64_t index, int64_t length)> held_out;
  int64_t held_out_count = 0;
  std::optional<double> target_accuracy;
  std::optional<int64_t> validation_length;  // by default, that of training at the time
};

// Held-out sequences that no seed trains on. Those for stopping and those for the result are different `sets`.
std::function<Symbols(int64_t, int64_t)> fresh_draws(Puzzle puzzle, int64_t seed, int64_t set);

TrainedModel train_on(const SymbolTask& task, pipelines::TrainingOptions training);

// Means over the positions that have a target.
struct Scores {
  double accuracy = 0, bits = 0;
  int64_t answers = 0;
};

// On the held-out sequences of each length.
std::vector<Scores> score_held_out(const SymbolTask& task, const pipelines::TrainingOptions& trained,
                                   const std::vector<int64_t>& lengths);

}  // namespace dnamamba::experiments
