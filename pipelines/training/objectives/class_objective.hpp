#pragma once

#include <memory>

#include "io/sources/split.hpp"
#include "pipelines/datasets/read_simulator.hpp"
#include "pipelines/training/objective.hpp"

namespace dnamamba::pipelines {

struct ClassTask {
  ClassFiles files;
  ReadRecipe reads;
  int64_t min_length = 1;
  models::Pool pool = models::Pool::mean;
};

// Name the class that a simulated read came from. Lengths are drawn evenly in their logarithm.
// The genome must outlive the result.
std::unique_ptr<Objective> make_class_objective(const io::Genome& genome, const io::Split& split, ClassTask task);

}  // namespace dnamamba::pipelines
