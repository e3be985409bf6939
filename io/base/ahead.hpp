#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace dnamamba::io {

// With fewer threads, reading is not the bottleneck.
inline constexpr int64_t kThreadsWorthReadingAhead = 4;

// Draws from a source on a thread of its own, a bounded way ahead. What the source throws comes after its values.
template <class Value>
class Ahead {
 public:
  // Empty at the end.
  using Source = std::function<std::optional<Value>()>;

  // `bytes_of` estimates a value's size in memory.
  Ahead(Source source, int64_t most_bytes, int64_t (*bytes_of)(const Value&))
      : queue_(std::make_shared<Queue>(most_bytes)),
        thread_([queue = queue_, source = std::move(source), bytes_of] { queue->fill(source, bytes_of); }) {}
  Ahead(const Ahead&) = delete;
  Ahead& operator=(const Ahead&) = delete;

  ~Ahead() {
    queue_->close(nullptr);
    if (thread_.joinable()) thread_.join();
  }

  // For a source that borrows nothing: the destructor then does not wait for it.
  void detach() { thread_.detach(); }

  std::optional<Value> next() {
    if (taken_ == values_.size()) {
      values_ = queue_->pop();
      taken_ = 0;
    }
    if (values_.empty()) return std::nullopt;
    return std::move(values_[taken_++]);
  }

 private:
  class Queue {
   public:
    explicit Queue(int64_t most_bytes) : most_bytes_(most_bytes) {}

    void fill(const Source& source, int64_t (*bytes_of)(const Value&)) {
      // Values change hands many at a time, as a lock for each would cost more than reading it.
      constexpr int64_t kChunkBytes = int64_t{1} << 17U;
      Chunk chunk;
      std::exception_ptr failure;
      try {
        while (std::optional<Value> value = source()) {
          chunk.bytes += bytes_of(*value);
          chunk.values.push_back(std::move(*value));
          if (chunk.bytes < kChunkBytes) continue;
          const size_t count = chunk.values.size();
          if (!push(std::exchange(chunk, {}))) return;
          chunk.values.reserve(count);
        }
      } catch (...) {
        failure = std::current_exception();
      }
      if (!chunk.values.empty()) push(std::move(chunk));
      close(failure);
    }

    // Empty at the end.
    std::vector<Value> pop() {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return closed_ || !chunks_.empty(); });
      if (chunks_.empty()) {
        if (failure_) std::rethrow_exception(failure_);
        return {};
      }
      Chunk chunk = std::move(chunks_.front());
      chunks_.pop_front();
      bytes_ -= chunk.bytes;
      changed_.notify_all();
      return std::move(chunk.values);
    }

    void close(const std::exception_ptr& failure) {
      const std::scoped_lock lock(mutex_);
      closed_ = true;
      failure_ = failure;
      changed_.notify_all();
    }

   private:
    struct Chunk {
      std::vector<Value> values;
      int64_t bytes = 0;
    };

    // Waits for room for the next, so that no second chromosome is read meanwhile. False once nobody will take it.
    bool push(Chunk chunk) {
      std::unique_lock lock(mutex_);
      bytes_ += chunk.bytes;
      chunks_.push_back(std::move(chunk));
      changed_.notify_all();
      changed_.wait(lock, [&] { return closed_ || bytes_ < most_bytes_; });
      return !closed_;
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Chunk> chunks_;
    int64_t most_bytes_, bytes_ = 0;
    bool closed_ = false;
    std::exception_ptr failure_;
  };

  std::shared_ptr<Queue> queue_;
  std::thread thread_;
  std::vector<Value> values_;
  size_t taken_ = 0;
};

}  // namespace dnamamba::io
