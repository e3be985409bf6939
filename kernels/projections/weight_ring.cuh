// A persistent GEMM of many rows, whose weight passes again and again through a ring buffer in shared memory.
//
// A block has a multiprocessor to itself. Each of eight warps holds 16 rows in registers, and they multiply by one step
// of the weight at a time: a 128 × 128 tile. A strip is the weight's columns that one block takes. The two warpgroups
// may drift apart, so that one's stores hide behind the other's GEMMs. On Hopper a third, the producer, refills the
// ring. Other GPUs cannot give it fewer registers, so there the last warp to finish with a slot refills it.
#pragma once

#include "kernels/projection.hpp"
#include "kernels/tile/shared_tile.cuh"

namespace dnamamba::kernels::cuda {

inline constexpr int kStepFragments = 8, kStep = kStepFragments * kTile;  // of K, and of the columns
inline constexpr int kGroupWarps = 4, kGroups = 2, kRingWarps = kGroups * kGroupWarps;
using StepOperands = Op[kStepFragments];
using StepSums = MmaFragment[kStepFragments];

inline constexpr int kSlotFragments = 4;  // of K
using RingSlot = SharedTile<kStepFragments, kSlotFragments>;
inline constexpr int kStepSlots = kStepFragments / kSlotFragments, kStepBytes = kStep * kStep * sizeof(bf16);

DNAMAMBA_SHARED constexpr int steps_in(int size) { return (size + kStep - 1) / kStep; }

// One side of a weight. A lane of the GEMM holds `run` adjacent indices: 4, or 8 for wide accesses.
struct WeightAxis {
  int size, stride, run;
};

// In bf16, as [strips, steps of K, the strip's steps of columns]. A block takes the strip of its blockIdx.y.
struct TiledWeight {
  const void* data;
  int strips, strip_steps;
  int slots = 0;  // of the ring
};

// Packs the weight. The columns go `together` steps at a time, and with `strips` each such group is a strip.
TiledWeight tiled(const float* weight, WeightAxis columns, WeightAxis k, int together, bool strips,
                  const Launch& launch);

inline constexpr int kMostSlots = 8;  // L1 needs the rest of the memory

// A kernel's own shared memory follows the slots, which follow this.
struct alignas(128) RingControl {
  uint64_t arrived[kMostSlots], released[kMostSlots];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr int kRingThreads = (kRingWarps + kGroupWarps) * kWarp;
#else
inline constexpr int kRingThreads = kRingWarps * kWarp;
#endif

class WeightRing {
 public:
  // The whole block calls this. Its eight warps then call work(ring), which goes through the strip that many times.
  static DNAMAMBA_INLINE void run(const TiledWeight& weight, int rounds, const auto& work) {
    WeightRing ring(weight, rounds);
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if (warp_index() >= kRingWarps) {
      asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
      if (thread_index() == kRingWarps * kWarp) ring.keep_filling();
    } else {
      asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
      work(ring);
    }
#else
    for (int slot = warp_index(); slot < ring.size_; slot += kRingWarps) ring.fill(slot, slot);
    ring.copies_ -= ring.size_;
    work(ring);
#endif
  }

  [[nodiscard]] DNAMAMBA_INLINE void* end() const { return slots() + size_; }
  [[nodiscard]] DNAMAMBA_INLINE bool holds(int steps) const { return steps * kStepSlots <= size_; }

  // Starts sums += left·(the strip's next step)ᵀ. Unless it is the `first` since `finish`, a GEMM is still running.
  DNAMAMBA_INLINE void begin_next(const StepOperands& left, StepSums& sums, bool first) {
    Count<kStepSlots>{}.each([&](int part) {
      await(control().arrived + slot_, phase_);
      begin_product<Over::columns>(part_of<kSlotFragments>(left, part * kSlotFragments), slots()[slot_], sums);
      if (part > 0 || !first) {
        await_products<1>(sums);
        release(in_use_);
      }
      in_use_ = slot_;
      if (++slot_ == size_) slot_ = 0, phase_ ^= size_ < parts_ ? 1 : 0;
    });
  }

  template <int Sums>
  DNAMAMBA_INLINE void finish(MmaFragment (&sums)[Sums]) {
    await_products(sums);
    release(in_use_);
  }

 private:
  // A strip that fits is copied only once.
  DNAMAMBA_INLINE WeightRing(const TiledWeight& weight, int rounds)
      : size_(weight.slots),
        parts_(weight.strip_steps * kStepSlots),
        strip_(static_cast<const RingSlot*>(weight.data) + blockIdx.y * parts_),
        copies_(size_ == parts_ ? size_ : rounds * parts_) {
    if (thread_index() < size_) prepare(thread_index());
    publish_shared_tiles();
  }

  static DNAMAMBA_INLINE RingControl& control() {
    extern __shared__ __align__(128) unsigned char ring_memory[];
    return *reinterpret_cast<RingControl*>(ring_memory);
  }
  static DNAMAMBA_INLINE RingSlot* slots() { return reinterpret_cast<RingSlot*>(&control() + 1); }

  static DNAMAMBA_INLINE void expect(uint64_t* barrier, int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
  }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  static DNAMAMBA_INLINE void prepare(int slot) {
    expect(control().arrived + slot, 1);
    expect(control().released + slot, kRingWarps);
  }

  static DNAMAMBA_INLINE void await(const uint64_t* barrier, int phase) {
    asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}"
                 :
                 : "r"(shared_address(barrier)), "r"(phase)
                 : "memory");
  }

  // Nothing waits for a slot that is filled only once.
  DNAMAMBA_INLINE void release(int slot) const {
    asm volatile("{.reg .pred p; setp.eq.s32 p, %1, 0; @p mbarrier.arrive.shared.b64 _, [%0];}"
                 :
                 : "r"(shared_address(control().released + slot)), "r"(size_ < parts_ ? lane() : 1)
                 : "memory");
  }

  DNAMAMBA_INLINE void keep_filling() {
    DNAMAMBA_ROLLED
    for (int part = 0; copies_ > 0; --copies_) {
      await(control().released + slot_, phase_ ^ 1);
      asm volatile(
          "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3], %1, [%0];"
          :
          : "r"(shared_address(control().arrived + slot_)), "n"(int{sizeof(RingSlot)}),
            "r"(shared_address(slots() + slot_)), "l"(strip_ + part)
          : "memory");
      if (++part == parts_) part = 0;
      if (++slot_ == size_) slot_ = 0, phase_ ^= 1;
    }
  }
#else
  static DNAMAMBA_INLINE void prepare(int slot) {
    expect(control().arrived + slot, kWarp);
    control().released[slot] = 0;
  }

  static DNAMAMBA_INLINE void await(const uint64_t* barrier, int phase) {
    asm volatile("{.reg .pred p; again: mbarrier.test_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}"
                 :
                 : "r"(shared_address(barrier)), "r"(phase)
                 : "memory");
  }

  DNAMAMBA_INLINE void release(int slot) {
    if (copies_-- <= 0) return;
    __syncwarp();
    auto* readers = reinterpret_cast<unsigned*>(control().released + slot);
    if (__any_sync(kAllLanes, lane() == 0 && atomicInc(readers, kRingWarps - 1) == kRingWarps - 1) != 0)
      fill(slot, next_part_);
    if (++next_part_ == parts_) next_part_ = 0;
  }

  DNAMAMBA_INLINE void fill(int slot, int part) const {
#pragma unroll 8
    for (size_t word = lane(); word < sizeof(RingSlot) / sizeof(uint4); word += kWarp)
      begin_copy(reinterpret_cast<uint4*>(slots() + slot) + word, reinterpret_cast<const uint4*>(strip_ + part) + word);
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(control().arrived + slot))
                 : "memory");
  }
#endif

  int size_, parts_;
  const RingSlot* strip_;
  int copies_, next_part_ = size_, slot_ = 0, in_use_ = 0, phase_ = 0;
};

// Starts one block on each multiprocessor, or as many as there are `tasks` for each strip.
template <class... Parameters>
void start_with_ring(void (*kernel)(TiledWeight, Parameters...), TiledWeight weight, int64_t tasks, int64_t own_bytes,
                     const Launch& launch, const auto&... arguments) {
  constexpr int64_t kSlotBytes = sizeof(RingSlot);
  const int64_t blocks =
      std::clamp<int64_t>(device_attribute(cudaDevAttrMultiProcessorCount) / weight.strips, 1, tasks);
  const int64_t taken = own_bytes + int64_t{sizeof(RingControl)};
  weight.slots = static_cast<int>(std::min<int64_t>(
      {(most_shared_bytes() - taken) / kSlotBytes, kMostSlots, int64_t{weight.strip_steps} * kStepSlots}));
  cudaFuncAttributes built{};
  check(cudaFuncGetAttributes(&built, kernel));
  start(kernel, Grid{dim3(blocks, weight.strips), dim3(built.maxThreadsPerBlock), taken + weight.slots * kSlotBytes},
        launch, weight, arguments...);
}

}  // namespace dnamamba::kernels::cuda
