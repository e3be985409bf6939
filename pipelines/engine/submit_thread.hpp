#pragma once

#include <tbb/concurrent_queue.h>

#include <functional>
#include <future>
#include <thread>

namespace dnamamba::pipelines {

// Lets a job that spreads over many threads have some of its work done by the one that started it.
class SubmitThread {
 public:
  // Runs the job elsewhere, and its calls here, until it ends. Throws what the job throws.
  void serve(const std::function<void()>& job) {
    std::packaged_task<void()> whole(job);
    std::future<void> outcome = whole.get_future();
    const std::jthread away([&] {
      whole();
      calls_.emplace();
    });
    for (Task call; calls_.pop(call), call.valid();) call();
    outcome.get();
  }

  // From any of the job's threads. Waits for the work, and throws what it throws.
  void call(const std::function<void()>& work) {
    Task call(work);
    std::future<void> outcome = call.get_future();
    calls_.push(std::move(call));
    outcome.get();
  }

 private:
  using Task = std::packaged_task<void()>;
  tbb::concurrent_bounded_queue<Task> calls_;  // an empty one ends them
};

}  // namespace dnamamba::pipelines
