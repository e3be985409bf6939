#pragma once

#include <memory>
#include <string>

#include "models/prepared_model.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// Unless another is asked for, bf16 on a GPU. A CPU's inference takes the fastest that it has: bf16 with AMX, int16
// with AVX2, or else fp32. Its training takes fp32, as gradients need the range of floats.
Precision inference_precision(std::optional<Precision> asked, models::Device device);
Precision training_precision(std::optional<Precision> asked, models::Device device);

// The device, precision and threads of a run. It changes nothing outside itself.
class Runtime {
 public:
  explicit Runtime(const CommonOptions& options, models::ArenaMaker make_arena = models::make_arena,
                   decltype(&inference_precision) choose_precision = inference_precision);

  [[nodiscard]] models::Device device() const { return arena_->device(); }
  [[nodiscard]] models::Arena& arena() const { return *arena_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] int64_t threads() const { return threads_; }

  // Both must outlive the result.
  [[nodiscard]] models::PreparedModel prepare(const models::Model& model) const { return {model, *arena_, precision_}; }
  // Holds the work's parallel loops to its threads.
  void with_threads(const std::function<void()>& work) const;
  // As CommonOptions::on_progress.
  void report_progress(int64_t bases) const;

  // The bytes that a batch's arrays may take on the device.
  [[nodiscard]] int64_t memory_budget() const;
  // Says that `what` needs more than the budget, and what to do about it.
  [[noreturn]] void fail_for_memory(const std::string& what, int64_t bytes, const std::string& remedy) const;

  // Such as "cuda:0 (NVIDIA H100), bf16".
  [[nodiscard]] std::string describe() const;

 private:
  struct Workers;

  std::shared_ptr<models::Arena> arena_;
  Precision precision_;
  int64_t threads_, host_memory_;
  std::optional<int64_t> max_gpu_memory_;
  std::shared_ptr<Workers> workers_;
  std::function<void(int64_t)> on_progress_;
};

std::string_view name_of(Precision precision);

// The cores that this process may use, within any quota of its job.
int64_t default_threads();

}  // namespace dnamamba::pipelines
