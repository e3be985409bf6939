// Everything that goes to stderr.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace dnamamba::io {

// Silences notes and progress, but not warnings and errors.
void set_quiet(bool quiet);

// For a host with a log of its own, which then gets all notes and warnings, from any thread, and no progress.
using LogSink = void (*)(std::string message, bool is_warning);
void set_log_sink(LogSink sink);

// Whether a line of so many characters would not wrap. Any fits a file.
bool fits_terminal(size_t columns);

void note(std::string_view message);
// For a signal handler. The line must end with its newline.
void note_without_locks(std::string_view line);
void warn(std::string_view message);
void report_error(std::string_view message);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A line redrawn in place on a terminal, and a new line every half minute elsewhere.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view status);
  void show(double fraction, std::string_view status);

 private:
  Stopwatch since_shown_;
};

}  // namespace dnamamba::io
