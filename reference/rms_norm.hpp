// Each row divided by its root mean square.
#pragma once

#include "reference/matrix.hpp"

namespace dnamamba::reference {

Matrix rms_norm(const Matrix& x, double epsilon);
Matrix rms_norm_gradient(const Matrix& x, double epsilon, const Matrix& d_out);

}  // namespace dnamamba::reference
