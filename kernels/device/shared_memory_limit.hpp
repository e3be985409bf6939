#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

namespace dnamamba::kernels {

// A cap on a thread block's shared memory, in bytes, beside the card's own. Tests lower it to that of a smaller card.
inline std::atomic<int64_t> shared_memory_limit = std::numeric_limits<int64_t>::max();

}  // namespace dnamamba::kernels
