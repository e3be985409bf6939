#include "kernels/cpu/instruction_set.hpp"

#include <hwy/targets.h>

namespace dnamamba::kernels::cpu {

std::string instruction_set() { return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()); }

}  // namespace dnamamba::kernels::cpu
