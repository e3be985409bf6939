#include "io/base/job_limits.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "io/base/line_reader.hpp"

namespace dnamamba::io {
namespace {

namespace fs = std::filesystem;

// Empty where the file is missing, or says `max` or -1 for no limit.
std::optional<int64_t> number_in(const fs::path& path, int index = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int i = 0; i <= index; ++i) file >> number;
  return file && number > 0 ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> cores_of(std::optional<int64_t> quota, std::optional<int64_t> period) {
  return quota && period ? std::optional((*quota + *period - 1) / *period) : std::nullopt;
}

void lower_to(std::optional<int64_t>& limit, std::optional<int64_t> other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}

void add_limits_of_group(const fs::path& group, JobLimits& limits) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"})
    lower_to(limits.memory, number_in(group / name));
  lower_to(limits.cores, cores_of(number_in(group / "cpu.max"), number_in(group / "cpu.max", 1)));
  lower_to(limits.cores, cores_of(number_in(group / "cpu.cfs_quota_us"), number_in(group / "cpu.cfs_period_us")));
}

}  // namespace

JobLimits read_job_limits(const fs::path& root) {
  JobLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  for (std::string id, controllers, path; getline(getline(getline(groups, id, ':'), controllers, ':'), path);) {
    fs::path group = root / "sys/fs/cgroup" / controllers;
    add_limits_of_group(group, limits);
    for (const std::string_view name : split_fields(path, "/")) add_limits_of_group(group /= name, limits);
  }
  return limits;
}

int64_t held_memory() {
  const auto pages = [](int index) { return number_in("/proc/self/statm", index).value_or(0); };
  return std::max<int64_t>(0, pages(1) - pages(2)) * sysconf(_SC_PAGESIZE);
}

}  // namespace dnamamba::io
