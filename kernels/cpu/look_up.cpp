#include "kernels/look_up.hpp"

#include <algorithm>

namespace dnamamba::kernels::cpu {

void run(const LookUp& op, const Launch& /*launch*/) {
  for (int64_t row = 0; row < op.rows; ++row)
    std::copy_n(op.table + int64_t{op.tokens[row]} * op.width, op.width, op.out + row * op.width);
}

}  // namespace dnamamba::kernels::cpu
