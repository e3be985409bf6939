#pragma once

#include <vector>

#include "io/sequence/read_errors.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/core/sample.hpp"
#include "pipelines/datasets/class_files.hpp"

namespace dnamamba::pipelines {

struct ReadRecipe {
  double max_n = 0;
  io::ReadErrors errors = io::ReadErrors::none;
  double decoys = 0;  // the share of random sequence, whose label follows the classes'
};

// Log-uniform between the two. `longest` wins if it is the shorter.
int64_t draw_read_length(io::Random& random, int64_t shortest, int64_t longest);

// Labelled reads from one part of a split. It draws evenly the classes that have bases there, then their genomes.
class ReadSimulator {
 public:
  // The genome must outlive this.
  ReadSimulator(const io::Genome& genome, const io::Intervals& part, const ClassFiles& files, ReadRecipe recipe);

  [[nodiscard]] bool has_class(size_t label) const { return !genomes_[label].empty(); }
  [[nodiscard]] size_t classes_present() const { return labels_.size(); }

  [[nodiscard]] int64_t draw_label(io::Random& random) const;
  // At most `length` bases.
  [[nodiscard]] Sample draw(io::Random& random, int64_t label, int64_t length) const;

 private:
  const io::Genome& genome_;
  ReadRecipe recipe_;
  std::vector<std::vector<io::WindowSampler>> genomes_;  // by label
  std::vector<int64_t> labels_;
};

}  // namespace dnamamba::pipelines
