#include "src/program.hpp"

#include <malloc.h>

#include "io/base/log.hpp"
#include "io/base/signals.hpp"
#include "pipelines/core/failure.hpp"

namespace dnamamba::cli {

int run_program(const std::function<int()>& command_line) {
  io::install_signal_handlers();
  // Otherwise glibc returns each freed array to the system, and the next one faults its pages in anew.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
  // One thread frees the small objects that another made for a read, and fast bins would be merged again and again.
  mallopt(M_MXFAST, 0);
  try {
    return command_line();
  } catch (const std::exception& exception) {
    const auto [kind, message] = pipelines::explain(exception);
    io::report_error(message);
    // Workflow engines retry 137 with more memory.
    if (kind == pipelines::Failure::Kind::out_of_host_memory) return 137;
    return kind == pipelines::Failure::Kind::bad_usage ? 2 : 1;
  }
}

}  // namespace dnamamba::cli
