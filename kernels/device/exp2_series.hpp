#pragma once

namespace dnamamba::kernels {

// A polynomial for 2^x on [−½, ½], highest coefficient first. Its relative error is 2e-7, and it is exactly 1 at 0.
// NOLINTNEXTLINE(modernize-use-std-numbers): fitted, and not quite ln 2
inline constexpr float kExp2Terms[] = {0.00132647271F, 0.00967151286F, 0.0555073375F, 0.240222421F, 0.693146978F, 1};

}  // namespace dnamamba::kernels
