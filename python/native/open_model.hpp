// A model that Python holds, and the way that its jobs run.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <mutex>

#include "pipelines/api/session.hpp"

namespace dnamamba::python {

namespace nb = nanobind;

class OpenModel {
 public:
  OpenModel(const std::string& name, pipelines::CommonOptions options);

  // Runs the job without the GIL, and after any other of this model's. Meanwhile `poll` is given the bases read so far,
  // twenty times a second. Python raises KeyboardInterrupt there, and whatever it raises ends the job.
  void run(const nb::callable& poll, const std::function<void()>& job);

  // Outside a job, it may only be asked about the model and the device.
  [[nodiscard]] const pipelines::Session& session() const { return *session_; }
  // The same in fp32, unless a precision was asked for.
  [[nodiscard]] const pipelines::Session& precise_session();

 private:
  struct Watch {
    std::atomic<int64_t> bases = 0;
    std::atomic<bool> is_cancelled = false;
  };

  pipelines::CommonOptions options_;
  std::timed_mutex mutex_;
  Watch* watch_ = nullptr;  // of the job that holds the mutex
  std::optional<pipelines::Session> session_, precise_session_;
};

}  // namespace dnamamba::python
