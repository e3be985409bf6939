#include "kernels/masked_sum.hpp"

#include <tbb/parallel_for.h>

#include <vector>

namespace dnamamba::kernels::cpu {

void run(const MaskedSum& op, const Launch& /*launch*/) {
  tbb::parallel_for(int64_t{0}, op.packing.sequences, [&](int64_t sequence) {
    std::vector<double> sums(op.width);
    for (int64_t row = op.packing.first_row[sequence]; row < op.packing.first_row[sequence + 1]; ++row) {
      if (!op.mask[row]) continue;
      for (int j = 0; j < op.width; ++j) sums[j] += op.x[row * op.width + j];
    }
    for (int j = 0; j < op.width; ++j) op.sums[sequence * op.width + j] = static_cast<float>(sums[j]);
  });
}

}  // namespace dnamamba::kernels::cpu
