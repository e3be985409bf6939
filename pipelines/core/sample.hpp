#pragma once

#include <memory>

#include "pipelines/core/slice.hpp"

namespace dnamamba::pipelines {

// One sequence to train on.
struct Sample {
  SequenceView view;
  int64_t label = 0;
  std::shared_ptr<const io::Bases> own_bases;  // where they were made for it
  std::shared_ptr<const Supervision> supervision;
  bool is_hinted = true;

  [[nodiscard]] Slice slice() const { return {view, supervision.get(), {}, is_hinted}; }
};

}  // namespace dnamamba::pipelines
