#pragma once

#include <c10/core/Allocator.h>

#include <atomic>

namespace dnamamba::test {

// While it lives, the CPU refuses tensors above a size, with the errors that a full GPU and a full MIG slice give, in
// turn.
class ScarceMemory : public c10::Allocator {
 public:
  explicit ScarceMemory(size_t most_bytes) : most_bytes_(most_bytes) { c10::SetAllocator(c10::kCPU, this); }
  ScarceMemory(const ScarceMemory&) = delete;
  ScarceMemory& operator=(const ScarceMemory&) = delete;
  ~ScarceMemory() override { c10::SetAllocator(c10::kCPU, usual_); }

  c10::DataPtr allocate(size_t bytes) override {
    if (bytes > most_bytes_ && refusals_++ % 2 == 0)
      TORCH_CHECK(false, R"(NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp":1154)");
    TORCH_CHECK_WITH(OutOfMemoryError, bytes <= most_bytes_, "out of memory");
    return usual_->allocate(bytes);
  }

  // oneDNN, which multiplies bf16 on some processors, frees through this.
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return usual_->raw_deleter(); }

  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }

  [[nodiscard]] int refusals() const { return refusals_; }

 private:
  c10::Allocator* usual_ = c10::GetAllocator(c10::kCPU);
  size_t most_bytes_;
  std::atomic<int> refusals_ = 0;
};

}  // namespace dnamamba::test
