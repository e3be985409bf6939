#pragma once

#include "models/autograd/operations_backward.hpp"
#include "reference/selective_scan.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {

// From its members, in order.
inline models::Scan scan_of(const models::Tensors& tensors) {
  models::Arrays all = models::as_arrays(tensors);
  all.resize(8);
  return {all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7]};
}

inline reference::ScanInputs reference_inputs(const models::Scan& scan, int64_t row, int64_t length,
                                              reference::Matrix state) {
  const int64_t rank = scan.dt_weight.rows, states = scan.a.rows;
  const auto selection = as_tensor(scan.selection).narrow(0, row, length).split_with_sizes({rank, states, states}, 1);
  return {to_matrix(scan.u.row_range(row, length)),
          to_matrix(scan.z.row_range(row, length)),
          to_matrix(selection[0]),
          to_matrix(selection[1]),
          to_matrix(selection[2]),
          to_matrix(scan.dt_weight),
          to_matrix(as_tensor(scan.dt_bias).flatten()),
          to_matrix(scan.a),
          to_matrix(as_tensor(scan.d).flatten()),
          std::move(state)};
}

}  // namespace dnamamba::test
