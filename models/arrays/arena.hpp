#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "kernels/causal_conv.hpp"
#include "kernels/fused_block.hpp"
#include "kernels/gemm.hpp"
#include "kernels/look_up.hpp"
#include "kernels/masked_sum.hpp"
#include "kernels/projection.hpp"
#include "kernels/rms_norm.hpp"
#include "kernels/row_passes.hpp"
#include "kernels/selective_scan.hpp"
#include "models/arrays/array.hpp"

namespace dnamamba::models {

// Where a device's arrays come from, and the queue in which its work runs, in order. This one is the CPU's, where work
// runs at once. Arrays may outlive their arena.
class Arena {
 public:
  explicit Arena(Device device = {}) : device_(device) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  virtual ~Arena() = default;

  [[nodiscard]] Device device() const { return device_; }

  // Uninitialised. A full GPU throws kernels::OutOfGpuMemory.
  Array array(Type type, int64_t rows, int64_t columns);
  Array floats(int64_t rows, int64_t columns) { return array(Type::fp32, rows, columns); }
  Array zeros(Type type, int64_t rows, int64_t columns);

  // Host memory, to or from which a copy does not block.
  virtual Array staging(Type type, int64_t rows, int64_t columns) { return host_array(type, rows, columns); }
  // Between dense arrays of one size, each on the device or the host.
  virtual void copy(const Array& from, const Array& to);
  // Until the last copy into that staging array has arrived.
  virtual void wait_for(const Array& /*staged*/) {}

  // On a CPU, these two give the array itself. A download must be waited for.
  Array upload(const Array& on_host);
  Array download(const Array& on_device);
  Array upload_indices(std::span<const int64_t> indices);

  template <class Operation>
  void launch(const Operation& operation) {
    if (device_.is_cuda()) return launch_on_gpu(operation);
    Arrays scratch;
    kernels::cpu::run(operation, launch_with(scratch));
  }

  template <class Operation>
  void launch_on_gpu([[maybe_unused]] const Operation& operation) {
    check(device_.is_cuda(), "this kernel needs a GPU");
    if constexpr (DNAMAMBA_WITH_CUDA != 0) {
      Arrays scratch;
      kernels::cuda::run(operation, launch_with(scratch));
    }
  }

  // Makes its GPU the calling thread's current one, and returns the stream to queue work on.
  virtual void* enter() { return nullptr; }
  // Returns a function that does the work. On a GPU that replays a CUDA graph, for which the work is called once, now.
  virtual std::function<void()> record(const std::function<void()>& work) { return work; }

  // These three are for a GPU. What is available counts what the arena holds in reserve.
  virtual int64_t available_bytes() { return 0; }
  virtual void release_reserve() {}
  // The most that arrays have taken since the last call.
  virtual int64_t take_peak_bytes() { return 0; }

 protected:
  virtual std::shared_ptr<void> allocate(int64_t bytes);
  virtual void clear(const Array& dense);

 private:
  kernels::Launch launch_with(Arrays& scratch);

  Device device_;
};

using ArenaMaker = std::unique_ptr<Arena> (*)(Device);

// Without libtorch.
std::unique_ptr<Arena> make_arena(Device device);

// The same values on the host, once all queued work is done. It must be dense.
Array on_host(const Array& array);

}  // namespace dnamamba::models
