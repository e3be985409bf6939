#include "io/base/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <utility>

#include "io/base/log.hpp"

namespace dnamamba::io {
namespace {

// A handler may take no lock, so this is a fixed table. Paths beyond it are still removed on a normal exit.
std::array<std::atomic<const char*>, 256> temporary_paths;
std::atomic<bool> deferring = false;
std::atomic<int> pending_signal = 0;

void on_signal(int signal) {
  if (deferring && (pending_signal.exchange(signal) != SIGINT || signal != SIGINT)) return;
  for (const auto remove : {unlink, rmdir}) {
    for (const char* path : temporary_paths) {
      if (path != nullptr) remove(path);
    }
  }
  if (signal == SIGPIPE) note_without_locks("stopped, because the reader closed the pipe\n");
  _exit(128 + signal);
}

void replace_entry(const char* before, const char* after) {
  for (auto& entry : temporary_paths) {
    const char* expected = before;
    if (entry.compare_exchange_strong(expected, after)) return;
  }
}

}  // namespace

void install_signal_handlers() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // nohup asks for SIGHUP to stay ignored.
    if (std::signal(signal, on_signal) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
  // Passing `ulimit -f` then fails like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

TemporaryPath::TemporaryPath(std::filesystem::path path) : path_(std::move(path)) {
  replace_entry(nullptr, path_.c_str());
}

TemporaryPath::~TemporaryPath() {
  std::error_code already_gone;
  std::filesystem::remove(path_, already_gone);
  replace_entry(path_.c_str(), nullptr);
}

DeferredSignals::DeferredSignals() {
  pending_signal = 0;
  deferring = true;
}

DeferredSignals::~DeferredSignals() { deferring = false; }

int DeferredSignals::pending() { return pending_signal; }

}  // namespace dnamamba::io
