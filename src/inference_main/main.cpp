// `dnamamba`, which links no libtorch.
#include "src/cli/hand_over.hpp"
#include "src/commands/commands.hpp"
#include "src/program.hpp"

int main(int argc, char** argv) {
  using namespace dnamamba::cli;
  return run_program([&] { return run_command_line(argc, argv, all_commands({}), hand_over_if_needed); });
}
