#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

namespace dnamamba::kernels {

// Of a GPU's thread block, in bytes, beside the card's own limit. Tests lower it to that of a smaller card.
inline std::atomic<int64_t> shared_memory_limit = std::numeric_limits<int64_t>::max();

}  // namespace dnamamba::kernels
