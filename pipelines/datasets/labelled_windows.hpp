#pragma once

#include "io/sequence/windows.hpp"
#include "pipelines/core/sample.hpp"
#include "pipelines/datasets/base_labels.hpp"

namespace dnamamba::pipelines {

// Training windows with their labels. Half are placed over a site or an interval, however rare those are. Weights undo
// that, so the model's probabilities are those of the genome as it is.
class LabelledWindows {
 public:
  // The labels must outlive it and its samples.
  LabelledWindows(const BaseLabels& labels, const io::Intervals& part);

  [[nodiscard]] Sample draw(io::Random& random, int64_t length) const;

  struct Moments {
    double mean = 0, deviation = 0;
  };
  // Estimated for each column from a fixed sample of windows.
  [[nodiscard]] std::vector<Moments> moments() const;
  [[nodiscard]] bool has_anchors() const { return !anchors_.empty(); }

 private:
  struct Anchor {
    size_t interval;
    int64_t position;
  };

  [[nodiscard]] std::span<const int64_t> anchors_in(const io::Interval& interval) const;
  [[nodiscard]] io::Bases with_substitutions(const io::Interval& window, io::Random& random) const;

  const BaseLabels& labels_;
  io::Intervals part_;
  io::WindowSampler sampler_;
  std::vector<Anchor> anchors_;
  int64_t known_bases_;
};

}  // namespace dnamamba::pipelines
