#pragma once

#include "models/ops/operations.hpp"
#include "reference/selective_scan.hpp"
#include "tests/support/tensors.hpp"

namespace dnamamba::test {

inline reference::ScanInputs reference_inputs(const models::Scan& scan, int64_t row, int64_t length,
                                              reference::Matrix state) {
  const int64_t rank = scan.dt_weight.size(0), states = scan.a.size(0);
  const auto selection = scan.selection.narrow(0, row, length).split_with_sizes({rank, states, states}, 1);
  return {to_matrix(scan.u.narrow(0, row, length)),
          to_matrix(scan.z.narrow(0, row, length)),
          to_matrix(selection[0]),
          to_matrix(selection[1]),
          to_matrix(selection[2]),
          to_matrix(scan.dt_weight),
          to_matrix(scan.dt_bias),
          to_matrix(scan.a),
          to_matrix(scan.d),
          std::move(state)};
}

}  // namespace dnamamba::test
