#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dnamamba::io {

// The bytes of what numpy.savez writes for one fp32 array, which it names arr_0. They must be under 4 GiB.
std::string npz_of(std::span<const float> values, const std::vector<int64_t>& shape);

// Whether a file that starts so came from that. NumPy's own have an extra field after the name's length.
bool starts_own_npz(std::string_view start);

}  // namespace dnamamba::io
