#include "io/base/log.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <mutex>
#include <tuple>

namespace dnamamba::io {
namespace {

std::atomic<bool> is_quiet = false;
std::atomic<LogSink> log_sink = nullptr;

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }

// A file's bytes can reach a message, and must not drive the terminal.
std::string printable(std::string_view text, bool one_line = true) {
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte < ' ' && (one_line || letter != '\n')) || byte == 0x7f) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += letter;
    }
  }
  return shown;
}

// Replaces the progress line, if one is showing.
void write(const std::string& text, bool is_progress_line) {
  static std::mutex mutex;
  static bool progress_showing = false;
  const std::scoped_lock lock(mutex);
  std::cerr << (progress_showing ? "\r\033[K" : "") + text;
  progress_showing = is_progress_line;
}

}  // namespace

void set_quiet(bool quiet) { is_quiet = quiet; }

void set_log_sink(LogSink sink) { log_sink = sink; }

bool fits_terminal(size_t columns) {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || columns <= size.ws_col;
}

void note(std::string_view message) {
  if (is_quiet) return;
  const std::string text = printable(message, /*one_line=*/false);
  log_sink != nullptr ? log_sink.load()(text, /*is_warning=*/false) : write(text + '\n', false);
}

void note_without_locks(std::string_view line) {
  if (!is_quiet) std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
}

void warn(std::string_view message) {
  const std::string text = printable(message);
  log_sink != nullptr ? log_sink.load()(text, /*is_warning=*/true) : write("warning: " + text + '\n', false);
}

void report_error(std::string_view message) { write("error: " + printable(message) + '\n', false); }

Progress::~Progress() { write("", false); }

void Progress::show(std::string_view status) {
  const double interval = on_terminal() ? 0.2 : 30;
  if (is_quiet || log_sink != nullptr || since_shown_.seconds() < interval) return;
  since_shown_ = {};
  if (on_terminal()) {
    // Wrapping is off while the line is drawn, or a narrow terminal would scroll.
    write(fmt::format("\033[?7l{}\033[?7h", status), true);
  } else {
    note(status);
  }
}

void Progress::show(double fraction, std::string_view status) {
  constexpr int kBarWidth = 20;
  const auto filled = static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * kBarWidth);
  const std::string bar = on_terminal() ? fmt::format("[{:<{}}] ", std::string(filled, '='), kBarWidth) : "";
  show(fmt::format("{}{:3.0f}%  {}", bar, 100 * fraction, status));
}

}  // namespace dnamamba::io
