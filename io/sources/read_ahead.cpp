#include "io/sources/read_ahead.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "io/sources/sequence_files.hpp"

namespace dnamamba::io {
namespace {

// Well above what the readers' buffers and a writer's can hold back of the other file.
constexpr int64_t kMostQueuedBytes = int64_t{32} << 20U;

int64_t bytes_of(const Record& record) {
  // Without its original, so that the queue holds as many records either way.
  return int64_t{sizeof(Record)} + std::ssize(record.id) + record.bases.size() / 4;
}

class Queue {
 public:
  // False once nobody will take it.
  bool push(Record record) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || bytes_ < kMostQueuedBytes; });
    bytes_ += bytes_of(record);
    records_.push_back(std::move(record));
    changed_.notify_all();
    return !closed_;
  }

  std::optional<Record> pop() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !records_.empty(); });
    if (records_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return std::nullopt;
    }
    Record record = std::move(records_.front());
    records_.pop_front();
    bytes_ -= bytes_of(record);
    changed_.notify_all();
    return record;
  }

  void close(const std::exception_ptr& failure) {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    failure_ = failure;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Record> records_;
  int64_t bytes_ = 0;
  bool closed_ = false;
  std::exception_ptr failure_;
};

void read_into(Queue& queue, const std::string& path, const std::string& reference, Originals originals) {
  SequenceFiles files(reference, originals);
  const auto reader = files.open(path);
  while (auto record = reader->next()) {
    if (!queue.push(std::move(*record))) return;
  }
  files.log_counts();
}

class ReadAhead : public RecordReader {
 public:
  ReadAhead(const std::string& path, const std::string& reference, Originals originals) {
    // Detached, because a failed run must not wait for a pipe that may never open or end.
    std::thread([queue = queue_, path, reference, originals] {
      try {
        read_into(*queue, path, reference, originals);
        queue->close(nullptr);
      } catch (...) {
        queue->close(std::current_exception());
      }
    }).detach();
  }

  ~ReadAhead() override { queue_->close(nullptr); }

  std::optional<Record> next() override { return queue_->pop(); }

 private:
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace

std::unique_ptr<RecordReader> read_ahead(const std::string& path, const std::string& reference, Originals originals) {
  return std::make_unique<ReadAhead>(path, reference, originals);
}

}  // namespace dnamamba::io
