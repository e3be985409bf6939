#include "kernels/fused/mamba2.cuh"
#include "kernels/fused/mamba3.cuh"

namespace dnamamba::kernels::cuda {
namespace {

// Calls body.operator()<Mixer> if one of them suits the operation.
template <class... Mixers>
void with_one_of(const FusedSsdBlock& op, const auto& body) {
  const auto offer = [&]<class Mixer>() {
    if (op.projections.width == Mixer::F::kWidth && Mixer::suits(op.sizes)) body.template operator()<Mixer>();
  };
  (offer.template operator()<Mixers>(), ...);
}

// Wider blocks are faster as separate kernels, as these read all their weights for each chunk.
void with_mixer(const FusedSsdBlock& op, const auto& body) {
  with_one_of<Mamba2<64>, Mamba2<128>, Mamba2<256>, Mamba3<64>, Mamba3<128>>(op, body);
}

}  // namespace

ScheduleRule schedule_rule(const FusedSsdBlock& op) {
  ScheduleRule rule;
  with_mixer(op, [&]<class Mixer>() { rule = rule_for<Mixer>(); });
  return rule;
}

void run(const FusedSsdBlock& op, const Launch& launch) {
  Arranger arranger(op.projections, launch);
  with_mixer(op, [&]<class Mixer>() { run_passes<Mixer>(op, op.columns.z, arranger, launch); });
}

}  // namespace dnamamba::kernels::cuda
