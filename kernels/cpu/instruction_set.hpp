#pragma once

#include <string>

namespace dnamamba::kernels::cpu {

// The name of the SIMD instruction set that the kernels use on this machine.
std::string instruction_set();

}  // namespace dnamamba::kernels::cpu
