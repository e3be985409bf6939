#include <tbb/parallel_for.h>

#include <algorithm>

#include "kernels/rows/passes.hpp"

namespace dnamamba::kernels::cpu {

template <class Operation>
void for_each_row(const Operation& op, int64_t rows, const Launch& /*launch*/) {
  constexpr int64_t kTaskRows = 512;
  tbb::parallel_for(int64_t{0}, rows, kTaskRows, [&](int64_t first) {
    for (int64_t row = first; row < std::min(rows, first + kTaskRows); ++row) compute_row(op, row);
  });
}

}  // namespace dnamamba::kernels::cpu
