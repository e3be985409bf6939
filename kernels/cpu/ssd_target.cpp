// The kernels of kernels/ssd/ for one operation and one instruction set, which has a namespace of its own.
//
// Every header that other files also use comes before the change of target. Otherwise the linker could pick this
// file's copy of an inline function for a processor that cannot run it.
#include <hwy/base.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "kernels/device/row_buffer.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/ssd.hpp"
#include "kernels/tile/cpu_fragment_math.hpp"

HWY_PUSH_ATTRIBUTES(DNAMAMBA_TARGET)
#include "kernels/ssd/passes.hpp"

namespace dnamamba::kernels::DNAMAMBA_BACK_END {

void run(const DNAMAMBA_OPERATION& op, const Launch& launch) {
  run_as_one_of<Shape<Rule::mamba3, float>, Shape<Rule::mamba3, Bf16>, Shape<Rule::delta, float>,
                Shape<Rule::delta, Bf16>>(op, launch);
}

}  // namespace dnamamba::kernels::DNAMAMBA_BACK_END
HWY_POP_ATTRIBUTES
