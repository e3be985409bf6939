#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/split.hpp"
#include "pipelines/objective.hpp"

namespace dnamamba::pipelines {

struct ClassTask {
  std::vector<std::string> classes;
  std::vector<size_t> file_classes;  // for each of the genome's files
  int64_t min_length = 1;
  double max_n = 0;
  models::Pool pool = models::Pool::mean;
};

// Name the class that a window came from. Classes are drawn evenly, and lengths evenly in their logarithm.
// The genome must outlive the result.
std::unique_ptr<Objective> make_class_objective(const io::Genome& genome, const io::Split& split, ClassTask task);

}  // namespace dnamamba::pipelines
