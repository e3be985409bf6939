// Only a build with CUDA defines these.
#pragma once

#include "models/arrays/arena.hpp"

namespace dnamamba::models {

// What a GPU's arenas share, whoever allocates its memory: copies, and the pinned host memory that they go through.
class GpuArena : public Arena {
 public:
  explicit GpuArena(Device device);

  Array staging(Type type, int64_t rows, int64_t columns) override;
  void copy(const Array& from, const Array& to) override;
  void wait_for(const Array& staged) override;

 protected:
  void clear(const Array& dense) override;
  // What the driver has left.
  int64_t free_bytes();

 private:
  class PinnedBlocks;
  std::shared_ptr<PinnedBlocks> pinned_;
};

// It allocates from a memory pool of the CUDA runtime's.
std::unique_ptr<Arena> make_pooled_gpu_arena(Device device);

Array read_from_gpu(const Array& dense);

}  // namespace dnamamba::models
