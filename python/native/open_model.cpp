#include "python/native/open_model.hpp"

#include <chrono>
#include <future>

#include "io/base/error.hpp"

namespace dnamamba::python {

OpenModel::OpenModel(const std::string& name, pipelines::CommonOptions options) : options_(std::move(options)) {
  options_.on_progress = [this](int64_t bases) {
    watch_->bases += bases;
    if (watch_->is_cancelled) throw Error("the job was cancelled");
  };
  const nb::gil_scoped_release released;
  session_.emplace(name, options_);
}

const pipelines::Session& OpenModel::precise_session() {
  if (options_.precision || session_->runtime().precision() == pipelines::Precision::fp32) return *session_;
  pipelines::CommonOptions options = options_;
  options.precision = pipelines::Precision::fp32;
  return precise_session_ ? *precise_session_ : precise_session_.emplace(*session_, options);
}

void OpenModel::run(const nb::callable& poll, const std::function<void()>& job) {
  static constexpr std::chrono::milliseconds kPollInterval(50);
  Watch watch;
  // Only the main thread hears of signals, so it must stay free.
  std::future<void> outcome = std::async(std::launch::async, [&] {
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock_for(kPollInterval)) {
      if (watch.is_cancelled) return;
    }
    watch_ = &watch;
    job();
  });
  const auto is_done = [&] {
    const nb::gil_scoped_release released;
    return outcome.wait_for(kPollInterval) == std::future_status::ready;
  };
  try {
    while (!is_done()) poll(watch.bases.load());
  } catch (...) {
    watch.is_cancelled = true;
    while (!is_done()) continue;
    throw;
  }
  outcome.get();
  poll(watch.bases.load());
}

}  // namespace dnamamba::python
