#include "experiments/baselines/baselines.hpp"
#include "io/base/log.hpp"
#include "io/base/signals.hpp"
#include "pipelines/core/failure.hpp"
#include "src/commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace dnamamba;
  io::install_signal_handlers();
  models::baselines::register_all();
  try {
    return cli::run_command_line(argc, argv, cli::all_commands());
  } catch (const std::exception& exception) {
    const auto [kind, message] = pipelines::explain(exception);
    io::report_error(message);
    // Workflow engines retry 137 with more memory.
    if (kind == pipelines::Failure::Kind::out_of_host_memory) return 137;
    return kind == pipelines::Failure::Kind::bad_usage ? 2 : 1;
  }
}
