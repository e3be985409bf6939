#include "models/arrays/gpu_arena.hpp"

#include <cuda_runtime_api.h>

#include <bit>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "io/base/owned.hpp"
#include "kernels/device/cuda_status.hpp"

namespace dnamamba::models {
namespace {

using kernels::cuda::check;

class PooledGpuArena : public GpuArena {
 public:
  explicit PooledGpuArena(Device device) : GpuArena(device) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device.gpu};
    // Some virtual GPUs have no pools. They allocate anew each time, which is slower.
    if (cudaMemPoolCreate(&pool_, &properties) != cudaSuccess) {
      cudaGetLastError();
      pool_ = nullptr;
      return;
    }
    uint64_t keep_all = std::numeric_limits<uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep_all));
  }

  ~PooledGpuArena() override {
    if (pool_ != nullptr) cudaMemPoolDestroy(pool_);
  }

  void* enter() override {
    check(cudaSetDevice(device().gpu));
    return recording_;
  }

  // The work must allocate nothing.
  std::function<void()> record(const std::function<void()>& work) override {
    enter();
    check(cudaStreamCreateWithFlags(&recording_, cudaStreamNonBlocking));
    const io::Owned<CUstream_st, cudaStreamDestroy> stream(recording_);
    cudaGraph_t graph = nullptr;
    try {
      check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed));
      work();
    } catch (const std::exception&) {
      cudaStreamEndCapture(std::exchange(recording_, nullptr), &graph);
      throw;
    }
    check(cudaStreamEndCapture(std::exchange(recording_, nullptr), &graph));
    const io::Owned<CUgraph_st, cudaGraphDestroy> recorded(graph);
    cudaGraphExec_t runnable = nullptr;
    check(cudaGraphInstantiate(&runnable, graph, 0));
    return [this, owned = std::shared_ptr<CUgraphExec_st>(runnable, cudaGraphExecDestroy)] {
      check(cudaGraphLaunch(owned.get(), static_cast<cudaStream_t>(enter())));
    };
  }

  int64_t available_bytes() override {
    return free_bytes() + pool_bytes(cudaMemPoolAttrReservedMemCurrent) - pool_bytes(cudaMemPoolAttrUsedMemCurrent);
  }

  void release_reserve() override {
    enter();
    check(cudaDeviceSynchronize());
    if (pool_ != nullptr) check(cudaMemPoolTrimTo(pool_, 0));
  }

  int64_t take_peak_bytes() override {
    const int64_t peak = pool_bytes(cudaMemPoolAttrUsedMemHigh);
    uint64_t zero = 0;
    if (pool_ != nullptr) check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrUsedMemHigh, &zero));
    return peak;
  }

 protected:
  std::shared_ptr<void> allocate(int64_t bytes) override {
    models::check(enter() == nullptr, "a recorded step must allocate nothing");
    void* memory = nullptr;
    check(pool_ != nullptr ? cudaMallocFromPoolAsync(&memory, bytes, pool_, nullptr) : cudaMalloc(&memory, bytes));
    return {memory, [gpu = device().gpu, is_pooled = pool_ != nullptr](void* freed) {
              cudaSetDevice(gpu);
              is_pooled ? cudaFreeAsync(freed, nullptr) : cudaFree(freed);
            }};
  }

 private:
  [[nodiscard]] int64_t pool_bytes(cudaMemPoolAttr which) const {
    uint64_t bytes = 0;
    if (pool_ != nullptr) check(cudaMemPoolGetAttribute(pool_, which, &bytes));
    return static_cast<int64_t>(bytes);
  }

  cudaMemPool_t pool_ = nullptr;
  cudaStream_t recording_ = nullptr;  // all other work goes to the default stream
};

}  // namespace

// Pinning takes milliseconds, so a block is used again once no array holds it and its last copy has run.
class GpuArena::PinnedBlocks : public std::enable_shared_from_this<PinnedBlocks> {
 public:
  std::shared_ptr<void> take(int64_t least_bytes) {
    constexpr uint64_t kSmallest = 4096;
    const uint64_t bytes = std::bit_ceil(std::max<uint64_t>(least_bytes, kSmallest));
    const std::scoped_lock lock(mutex_);
    auto found = std::ranges::find_if(blocks_, [&](const auto& entry) {
      return !entry.second.is_held && entry.second.bytes == bytes && has_passed(entry.second.last_copy.get());
    });
    if (found == blocks_.end()) found = add(bytes);
    found->second.is_held = true;
    return {found->first, [blocks = shared_from_this()](void* memory) { blocks->give_back(memory); }};
  }

  // Null unless the array lies in one of these blocks.
  cudaEvent_t last_copy_of(const Array& array) {
    const std::scoped_lock lock(mutex_);
    const auto found = blocks_.find(array.owner.get());
    return found == blocks_.end() ? nullptr : found->second.last_copy.get();
  }

 private:
  struct Block {
    io::Owned<void, cudaFreeHost> memory;
    io::Owned<CUevent_st, cudaEventDestroy> last_copy;
    uint64_t bytes = 0;
    bool is_held = false;
  };

  static bool has_passed(cudaEvent_t event) {
    const cudaError_t status = cudaEventQuery(event);
    if (status == cudaErrorNotReady) {
      cudaGetLastError();
      return false;
    }
    check(status);
    return true;
  }

  std::map<void*, Block>::iterator add(uint64_t bytes) {
    void* memory = nullptr;
    const cudaError_t status = cudaHostAlloc(&memory, bytes, cudaHostAllocDefault);
    if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
    check(status);
    Block block{io::Owned<void, cudaFreeHost>(memory), nullptr, bytes};
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    block.last_copy.reset(event);
    return blocks_.emplace(memory, std::move(block)).first;
  }

  void give_back(void* memory) {
    const std::scoped_lock lock(mutex_);
    blocks_.at(memory).is_held = false;
  }

  std::mutex mutex_;
  std::map<void*, Block> blocks_;
};

GpuArena::GpuArena(Device device) : Arena(device), pinned_(std::make_shared<PinnedBlocks>()) {
  check(cudaSetDevice(device.gpu));
}

Array GpuArena::staging(Type type, int64_t rows, int64_t columns) {
  check(cudaSetDevice(device().gpu));
  const std::shared_ptr<void> owner = pinned_->take(rows * columns * bytes_of(type));
  return {owner, owner.get(), rows, columns, columns, type, {}};
}

void GpuArena::copy(const Array& from, const Array& to) {
  models::check(from.is_dense() && to.is_dense() && from.bytes() == to.bytes(), "a copy's two sides differ");
  auto* stream = static_cast<cudaStream_t>(enter());
  check(cudaMemcpyAsync(to.data, from.data, from.bytes(), cudaMemcpyDefault, stream));
  for (const Array* side : {&from, &to}) {
    if (cudaEvent_t event = pinned_->last_copy_of(*side)) check(cudaEventRecord(event, stream));
  }
}

void GpuArena::wait_for(const Array& staged) { check(cudaEventSynchronize(pinned_->last_copy_of(staged))); }

void GpuArena::clear(const Array& dense) {
  check(cudaMemsetAsync(dense.data, 0, dense.bytes(), static_cast<cudaStream_t>(enter())));
}

int64_t GpuArena::free_bytes() {
  enter();
  size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(free);
}

std::unique_ptr<Arena> make_pooled_gpu_arena(Device device) { return std::make_unique<PooledGpuArena>(device); }

Array read_from_gpu(const Array& dense) {
  models::check(dense.is_dense(), "only a dense array can be read back");
  Array copy = host_array(dense.type, dense.rows, dense.columns);
  check(cudaSetDevice(dense.device.gpu));
  check(cudaMemcpy(copy.data, dense.data, dense.bytes(), cudaMemcpyDeviceToHost));
  return copy;
}

}  // namespace dnamamba::models
