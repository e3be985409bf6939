// How well a language model predicts a genome.
#pragma once

#include "io/base/random.hpp"
#include "io/sequence/genome.hpp"
#include "pipelines/engine/engine.hpp"

namespace dnamamba::pipelines {

// 15% of the bases other than N, and at least one.
MaskedBases choose_masks(const SequenceView& view, io::Random& random);

struct BitsPerBase {
  double bits = 0;
  int64_t bases = 0;
};

// Over windows that tile the intervals, on the forward strand. A masked model always gets the same masks.
BitsPerBase measure_bits_per_base(const models::PreparedModel& prepared, const Runtime& runtime,
                                  const io::Genome& genome, const io::Intervals& intervals, int64_t length,
                                  int64_t most_bases);

}  // namespace dnamamba::pipelines
