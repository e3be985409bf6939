// `dnamamba`, which links no libtorch.
#ifdef DNAMAMBA_WITH_MIMALLOC
#include "io/base/allocator.hpp"
#endif
#include "src/cli/hand_over.hpp"
#include "src/commands/commands.hpp"
#include "src/program.hpp"

int main(int argc, char** argv) {
  using namespace dnamamba::cli;
#ifdef DNAMAMBA_WITH_MIMALLOC
  dnamamba::io::keep_freed_memory();
#endif
  return run_program([&] { return run_command_line(argc, argv, all_commands({}), hand_over_if_needed); });
}
