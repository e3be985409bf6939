#include "kernels/device/instruction_set.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/device/instruction_set.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace dnamamba::kernels::cpu::HWY_NAMESPACE {
namespace {

int64_t own_target() { return HWY_TARGET; }

}  // namespace
}  // namespace dnamamba::kernels::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace dnamamba::kernels::cpu {

HWY_EXPORT(own_target);

int64_t chosen_target() { return HWY_DYNAMIC_DISPATCH(own_target)(); }
std::string instruction_set() { return hwy::TargetName(chosen_target()); }

}  // namespace dnamamba::kernels::cpu
#endif
