// Gives new and delete to mimalloc. Include it in only one file of a program or a module.
//
// One thread frees what another made for a read, which costs glibc's allocator a third of a run.
#pragma once

#include <mimalloc-new-delete.h>

namespace dnamamba::io {

// Otherwise mimalloc returns a large batch's memory to the system, and the next one faults its pages in anew.
inline void keep_freed_memory() {
  constexpr int kMilliseconds = 1000;
#if MI_MALLOC_VERSION >= 212
  mi_option_set_default(mi_option_purge_delay, kMilliseconds);
#else
  mi_option_set_default(mi_option_decommit_delay, kMilliseconds);
#endif
}

}  // namespace dnamamba::io
