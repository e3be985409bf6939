#pragma once

#include "pipelines/engine/overlapping_windows.hpp"
#include "pipelines/genes/strand_decoder.hpp"

namespace dnamamba::pipelines {

// From a gene model's values to the genes of both strands, each of which is decoded alone.
class GeneFinder {
 public:
  explicit GeneFinder(const models::Decoding& weights) : weights_(weights) {}

  // The genes that are now certain, in the order of their starts. A query's last run gives all that are left.
  std::vector<FoundGene> add(const ValueRun& run);

 private:
  models::Decoding weights_;
  std::vector<StrandDecoder> strands_;
};

}  // namespace dnamamba::pipelines
