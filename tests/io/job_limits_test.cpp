#include "io/base/job_limits.hpp"

#include "tests/support/files.hpp"

namespace dnamamba::test {
namespace {

using JobLimits = InFolder;

TEST_F(JobLimits, AreTheLowestOfTheGroupsAbove) {
  EXPECT_EQ(io::read_job_limits(path("")).memory, std::nullopt);
  succeed(
      R"(mkdir -p proc/self sys/fs/cgroup/job/{step,other}; echo 0::/job/step > proc/self/cgroup; cd sys/fs/cgroup/job
    echo 4000 > memory.max; echo max > step/memory.max; echo 10 > other/memory.max
    echo 'max 100000' > cpu.max; echo '250000 100000' > step/cpu.max)");
  EXPECT_EQ(io::read_job_limits(path("")).memory, 4000);
  EXPECT_EQ(io::read_job_limits(path("")).cores, 3);
}

// A container sees its own group as the root, under a path that it cannot follow.
TEST_F(JobLimits, AreFoundInVersionOneToo) {
  succeed(R"(mkdir -p proc/self sys/fs/cgroup/{memory/slurm,cpu\,cpuacct}
    printf '4:memory:/slurm\n2:cpu,cpuacct:/docker/abc\n' > proc/self/cgroup; cd sys/fs/cgroup
    echo 9223372036854771712 > memory/memory.limit_in_bytes; echo 5000 > memory/slurm/memory.limit_in_bytes
    echo 200000 > cpu,cpuacct/cpu.cfs_quota_us; echo 100000 > cpu,cpuacct/cpu.cfs_period_us)");
  EXPECT_EQ(io::read_job_limits(path("")).memory, 5000);
  EXPECT_EQ(io::read_job_limits(path("")).cores, 2);
}

}  // namespace
}  // namespace dnamamba::test
