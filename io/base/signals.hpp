// What happens on SIGINT, SIGTERM, SIGHUP and SIGPIPE: temporary files go, and the exit code is 128 + signal.
#pragma once

#include <filesystem>

namespace dnamamba::io {

void install_signal_handlers();

// A file or an emptied folder that is removed when this ends, or when a signal ends the process.
class TemporaryPath {
 public:
  explicit TemporaryPath(std::filesystem::path path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// While one lives, signals are only recorded, so that training can checkpoint. A second SIGINT still exits.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  // The signal that has arrived, or 0.
  [[nodiscard]] static int pending();
};

}  // namespace dnamamba::io
