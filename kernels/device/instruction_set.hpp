#pragma once

#include <cstdint>
#include <string>

namespace dnamamba::kernels::cpu {

// The name of the SIMD instruction set that the kernels use on this machine.
std::string instruction_set();
// The same as one of Highway's target bits, of which lower ones are better.
int64_t chosen_target();

}  // namespace dnamamba::kernels::cpu
