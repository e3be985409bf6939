#include "kernels/cpu/row_tasks.hpp"
#include "kernels/rows/passes.hpp"

namespace dnamamba::kernels::cpu {

template <class Operation>
void for_each_row(const Operation& op, int64_t rows, const Launch& /*launch*/) {
  constexpr int64_t kTaskRows = 512;
  for_each_task(rows, kTaskRows, [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) compute_row(op, row);
  });
}

}  // namespace dnamamba::kernels::cpu
