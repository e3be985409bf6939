// Stands in for the library of an NVIDIA driver for CUDA 12.4. With NO_DEVICE set, its machine has no GPU.
#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cuInit(unsigned /*flags*/) { return std::getenv("NO_DEVICE") != nullptr ? 100 : 0; }

extern "C" int cuDriverGetVersion(int* version) {
  *version = 12040;
  return 0;
}
// NOLINTEND(readability-identifier-naming)
