// `dnamamba`, which links no libtorch.
#ifdef DNAMAMBA_WITH_MIMALLOC
#include <mimalloc.h>
#endif

#include "src/cli/hand_over.hpp"
#include "src/commands/commands.hpp"
#include "src/program.hpp"

namespace {

// Otherwise mimalloc returns a large batch's memory to the system, and the next one faults its pages in anew.
void keep_freed_memory() {
  [[maybe_unused]] constexpr int kMilliseconds = 1000;
#if MI_MALLOC_VERSION >= 212
  mi_option_set_default(mi_option_purge_delay, kMilliseconds);
#elif defined(DNAMAMBA_WITH_MIMALLOC)
  mi_option_set_default(mi_option_decommit_delay, kMilliseconds);
#endif
}

}  // namespace

int main(int argc, char** argv) {
  using namespace dnamamba::cli;
  keep_freed_memory();
  return run_program([&] { return run_command_line(argc, argv, all_commands({}), hand_over_if_needed); });
}
