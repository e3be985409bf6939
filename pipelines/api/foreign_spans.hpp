// The stretches of a long record that are of another organism than the rest. docs/guides/assembly.md gives the rule.
#pragma once

#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

struct ForeignSpan {
  io::Range range;
  size_t taxon = 0;
  double confidence = 0;  // the mean of its pieces'
};

// In order along the record. `call` is that of the whole.
std::vector<ForeignSpan> foreign_spans(const Result& result, const io::Taxonomy& taxonomy, size_t call);

}  // namespace dnamamba::pipelines
