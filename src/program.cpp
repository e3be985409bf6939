#include "src/program.hpp"

#include "io/base/log.hpp"
#include "io/base/signals.hpp"
#include "pipelines/core/failure.hpp"

namespace dnamamba::cli {

int run_program(const std::function<int()>& command_line) {
  io::install_signal_handlers();
  try {
    return command_line();
  } catch (const std::exception& exception) {
    const auto [kind, message] = pipelines::describe_failure(exception);
    io::report_error(message);
    // Workflow engines retry 137 with more memory.
    if (kind == pipelines::Failure::Kind::out_of_host_memory) return 137;
    return kind == pipelines::Failure::Kind::bad_usage ? 2 : 1;
  }
}

}  // namespace dnamamba::cli
