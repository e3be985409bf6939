#include "pipelines/core/runtime.hpp"

#include <fmt/format.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <bit>
#include <mutex>
#include <regex>

#include "io/base/error.hpp"
#include "io/base/job_limits.hpp"
#include "io/base/log.hpp"
#include "io/base/units.hpp"
#include "kernels/cpu/paired_gemm.hpp"
#include "kernels/device/instruction_set.hpp"
#include "models/arrays/gpu.hpp"

namespace dnamamba::pipelines {
namespace {

// Empty if it can be used.
std::string why_unusable(size_t index) {
  const models::GpuList& list = models::find_gpus();
  if (list.gpus.empty()) return list.why_none;
  if (index >= list.gpus.size()) return "this machine has " + io::count_of(std::ssize(list.gpus), "GPU");
  if (!list.gpus[index].supported()) return list.gpus[index].name + " is older than compute capability 8.0";
  return {};
}

models::Device choose_device(const std::string& name) {
  if (name == "cpu") return {};
  std::smatch match;
  if (!std::regex_match(name, match, std::regex("auto|cuda(?::([0-9]{1,2}))?"))) {
    throw UsageError(fmt::format("--device: '{}' is not auto, cpu, cuda or cuda:N", name));
  }
  const int index = match[1].matched ? std::stoi(match[1]) : 0;
  const std::string obstacle = why_unusable(index);
  if (obstacle.empty()) return {index};
  // Going on without a GPU that is there would be a thousand times slower.
  if (name != "auto" || models::find_gpus().has_bad_driver)
    throw Error(fmt::format("--device {}: {}; use --device cpu", name, obstacle));
  static std::once_flag for_all_stages;
  std::call_once(for_all_stages, io::note, "no GPU in use: " + obstacle);
  return {};
}

int64_t usable_host_memory() {
  const int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::max<int64_t>(0, std::min(machine, io::read_job_limits().memory.value_or(machine)) - io::held_memory());
}

}  // namespace

std::string_view name_of(Precision precision) {
  constexpr std::array kNames{"fp32", "bf16", "int16"};
  return kNames[static_cast<size_t>(precision)];
}

Precision inference_precision(std::optional<Precision> asked, models::Device device) {
  if (device.is_cuda()) {
    if (asked == Precision::int16) throw UsageError("--precision int16 is for a CPU; use bf16, or --device cpu");
    return asked.value_or(Precision::bf16);
  }
  if (!asked) return kernels::cpu::default_precision();
  if (asked != Precision::int16) return *asked;
  return kernels::cpu::best_unit(Precision::int16) ? Precision::int16 : Precision::fp32;
}

Precision training_precision(std::optional<Precision> asked, models::Device device) {
  return device.is_cuda() || asked == Precision::bf16 ? inference_precision(asked, device) : Precision::fp32;
}

int64_t default_threads() {
  const int64_t cores = tbb::info::default_concurrency();
  return std::min(cores, io::read_job_limits().cores.value_or(cores));
}

struct Runtime::Workers : tbb::task_arena {
  using task_arena::task_arena;
};

Runtime::Runtime(const CommonOptions& options, models::ArenaMaker make_arena,
                 decltype(&inference_precision) choose_precision)
    : arena_(make_arena(choose_device(options.device))),
      precision_(choose_precision(options.precision, device())),
      threads_(std::min<int64_t>(options.threads.value_or(default_threads()), tbb::info::default_concurrency())),
      host_memory_(usable_host_memory()),
      max_gpu_memory_(options.max_gpu_memory),
      workers_(std::make_shared<Workers>(static_cast<int>(threads_))),
      on_progress_(options.on_progress) {}

void Runtime::with_threads(const std::function<void()>& work) const { workers_->execute(work); }

void Runtime::report_progress(int64_t bases) const {
  if (on_progress_) on_progress_(bases);
}

int64_t Runtime::memory_budget() const {
  const int64_t available = device().is_cuda() ? arena_->available_bytes() : host_memory_;
  const int64_t bytes = device().is_cuda() ? std::min(available, max_gpu_memory_.value_or(available)) : available;
  // The rest is for the libraries' workspaces and for fragmentation.
  return bytes / 8 * 7;
}

void Runtime::fail_for_memory(const std::string& what, int64_t bytes, const std::string& remedy) const {
  const std::string message = fmt::format(
      "{} needs about {} of {} memory, and {} can be used; {}", what, io::format_bytes(static_cast<double>(bytes)),
      device().is_cuda() ? "GPU" : "host", io::format_bytes(static_cast<double>(memory_budget())), remedy);
  if (device().is_cpu()) throw HostMemoryError(message);
  throw Error(message + (max_gpu_memory_ ? ", or raise --max-gpu-memory" : ""));
}

std::string Runtime::describe() const {
  const std::string hardware = device().is_cuda()
                                   ? models::find_gpus().gpus[device().gpu].name
                                   : io::count_of(threads_, "thread") + ", " + kernels::cpu::instruction_set();
  return fmt::format("{} ({}), {}", device().name(), hardware, name_of(precision_));
}

}  // namespace dnamamba::pipelines
