#pragma once

#include <string_view>
#include <vector>

#include "models/calibration.hpp"
#include "pipelines/call.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// What classify makes of a read, a pair or a window.
struct Verdict {
  Call call;
  std::string_view reason;            // why it is unclassified, or empty
  std::vector<double> probabilities;  // of the classes; empty without a base to judge by
  size_t best_class = 0;
  int64_t length = 0;
  int64_t judged_bases = 0;  // less N and what the screen cut
};

struct Judge {
  io::Taxonomy taxonomy;
  models::Calibration calibration;
  double threshold = 0;
  bool windows = false;

  [[nodiscard]] Verdict operator()(const Result& result) const;
};

}  // namespace dnamamba::pipelines
