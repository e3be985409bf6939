#include "pipelines/training/distributed/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <tuple>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "models/arrays/gpu.hpp"

namespace dnamamba::pipelines {
namespace {

using Group = c10::intrusive_ptr<c10d::Backend>;
using Store = c10::intrusive_ptr<c10d::Store>;
using Timeout = std::chrono::milliseconds;

Timeout timeout_of(double seconds) {
  constexpr double kMonth = 30 * 86400;
  return std::chrono::ceil<Timeout>(std::chrono::duration<double>(std::min(seconds, kMonth)));
}

// c10d's messages start with a source file, and go on for lines.
std::string cause_of(const std::exception& failure) {
  std::string text = failure.what();
  constexpr std::string_view kNcclsCause = "Last error:\n";
  if (const size_t place = text.find(kNcclsCause); place != std::string::npos)
    text.erase(0, place + kNcclsCause.size());
  text = text.substr(0, text.find('\n'));
  if (const size_t place = text.rfind("] "); place != std::string::npos) text.erase(0, place + 2);
  return text.substr(0, text.find(". This is typically"));
}

Store open_store(const Placement& place, Timeout timeout) {
  const c10d::TCPStoreOptions options{.port = place.port,
                                      .isServer = place.rank == 0 && !place.launcher_listens,
                                      .numWorkers = place.ranks,
                                      .timeout = timeout};
  return c10::make_intrusive<c10d::PrefixStore>("dnamamba" + place.attempt,
                                                c10::make_intrusive<c10d::TCPStore>(place.host, options));
}

Group gloo_group(const Store& store, const Placement& place, Timeout timeout) {
  return c10::make_intrusive<c10d::ProcessGroupGloo>(c10::make_intrusive<c10d::PrefixStore>("gloo", store), place.rank,
                                                     place.ranks,
                                                     c10d::ProcessGroupGloo::Options::create_default(timeout));
}

Group nccl_group([[maybe_unused]] const Store& store, [[maybe_unused]] const Placement& place,
                 [[maybe_unused]] Timeout timeout) {
#ifdef USE_C10D_NCCL
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = timeout;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(c10::make_intrusive<c10d::PrefixStore>("nccl", store), place.rank,
                                                     place.ranks, options);
#else
  throw Error("this build has no CUDA");
#endif
}

// One exchange is far faster than one for each tensor.
template <class Exchange>
void as_one_buffer(const std::vector<at::Tensor>& tensors, const Exchange& exchange) {
  const c10::NoGradGuard outside_autograd;
  const at::Tensor buffer = at::flatten_dense_tensors(tensors);
  exchange(buffer);
  at::_foreach_copy_(tensors, at::unflatten_dense_tensors(buffer, tensors));
}

}  // namespace

struct Ranks::Links {
  int64_t rank = 0;
  Group host, gpu;

  // Otherwise NCCL would wait for work that the dead rank never joins.
  ~Links() {
    if (gpu) gpu->abort();
  }

  template <class Start>
  void run(const at::Tensor& tensor, const Start& start) const {
    std::vector<at::Tensor> tensors{gpu ? tensor : tensor.cpu()};
    try {
      start(tensors[0].is_cuda() ? *gpu : *host, tensors)->wait();
    } catch (const std::exception& failure) {
      throw Error(
          fmt::format("rank {} lost touch with another rank, which has ended or was silent for --rank-timeout: {}",
                      rank, cause_of(failure)));
    }
    if (!tensors[0].is_same(tensor)) tensor.copy_(tensors[0]);
  }

  void broadcast(const at::Tensor& tensor) const {
    run(tensor, [](c10d::Backend& group, auto& tensors) { return group.broadcast(tensors); });
  }

  void reduce(const at::Tensor& tensor, c10d::ReduceOp::RedOpType operation) const {
    run(tensor, [&](c10d::Backend& group, auto& tensors) { return group.allreduce(tensors, {.reduceOp = operation}); });
  }
};

Ranks::Ranks(const Placement& place, models::Device device, double timeout)
    : index_(place.rank), count_(place.ranks), links_(std::make_shared<Links>()) {
  constexpr double kLongestMeeting = 300;
  links_->rank = index_;
  Store store;
  try {
    store = open_store(place, timeout_of(std::min(timeout, kLongestMeeting)));
    links_->host = gloo_group(store, place, timeout_of(timeout));
  } catch (const std::exception& failure) {
    throw Error(fmt::format("rank {} of {} could not meet the others at {}:{}; to run alone, set WORLD_SIZE=1: {}",
                            index_, count_, place.host, place.port, cause_of(failure)));
  }
  const bool any_gpu = all_reduce_max(device.is_cuda() ? 1 : 0) == 1,
             any_cpu = all_reduce_max(device.is_cpu() ? 1 : 0) == 1;
  if (any_gpu && any_cpu) throw Error("some ranks have a GPU and some have none; give each a GPU, or use --device cpu");
  if (!any_gpu) return;
  if (all_reduce_max(place.is_cut_off(models::find_gpus().gpus.size()) ? 1 : 0) == 1) {
    io::note(
        "ranks on one host cannot see each other's GPUs, so gradients go through host memory; with "
        "`srun --gpu-bind=none` they go through NCCL");
    return;
  }
  links_->gpu = nccl_group(store, place, timeout_of(timeout));
}

void Ranks::copy_from_leader(io::Json& message) const {
  if (!joined()) return;
  std::vector<uint8_t> bytes = leads() ? io::Json::to_cbor(message) : std::vector<uint8_t>();
  bytes.resize(all_reduce_max(std::ssize(bytes)));
  links_->broadcast(at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte));
  if (!leads()) message = io::Json::from_cbor(bytes);
}

int64_t Ranks::all_reduce_max(int64_t value) const {
  if (joined()) links_->reduce(at::from_blob(&value, {1}, at::kLong), c10d::ReduceOp::MAX);
  return value;
}

void Ranks::copy_from_leader(const std::vector<at::Tensor>& tensors) const {
  // NCCL connects on first use, and would wait for ever for a rank that has failed.
  std::ignore = all_reduce_max(0);
  if (joined()) as_one_buffer(tensors, [&](const at::Tensor& buffer) { links_->broadcast(buffer); });
}

void Ranks::all_reduce_sum(const std::vector<at::Tensor>& tensors) const {
  if (joined()) as_one_buffer(tensors, [&](const at::Tensor& buffer) { links_->reduce(buffer, c10d::ReduceOp::SUM); });
}

void Ranks::part() {
  if (!joined()) return;
  if (const Group gpu = std::move(links_->gpu)) gpu->shutdown();
  // The leader holds the store, so it must not go first.
  std::ignore = all_reduce_max(0);
  links_.reset();
}

}  // namespace dnamamba::pipelines
