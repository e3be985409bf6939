// TensorBoard's events: scalars, as protocol buffers in TFRecords.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace dnamamba::io {

struct Scalar {
  std::string tag;
  double value = 0;
};

// A file is the first record, and then one for each step. None has a time, so that a run repeats to the byte.
std::string first_event();
std::string event_of(int64_t step, std::span<const Scalar> scalars);

}  // namespace dnamamba::io
