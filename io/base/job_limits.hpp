// What the control groups of a batch job or a container allow this process, which may be far less than the machine has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace dnamamba::io {

struct JobLimits {
  std::optional<int64_t> memory;  // bytes
  std::optional<int64_t> cores;   // from a quota of CPU time, rounded up
};

// The lowest of its groups and their ancestors, in version 1 or 2. /proc and /sys are looked for under `root`.
JobLimits read_job_limits(const std::filesystem::path& root = "/");

// The memory that this process holds and the system cannot take back, so without its mapped files.
int64_t held_memory();

}  // namespace dnamamba::io
