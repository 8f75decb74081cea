// The limits of a container, from its cgroup's files.
#include <filesystem>

#include "base/system.h"
#include "support.h"

namespace feedline::test {
namespace {

CgroupLimits limits_in(const std::string& folder, const std::string& membership,
                       const std::vector<std::pair<std::string, std::string>>& files) {
  for (const auto& [name, content] : files)
    write_file(std::filesystem::path(folder) / name, content);
  return read_cgroup_limits(membership,
                            std::filesystem::path(write_file(folder + "/root", "")).parent_path());
}

TEST(Cgroup, TakesTheTightestLimitsOnTheWayUp) {
  const CgroupLimits limits = limits_in("v2", "0::/pod/job\n",
                                        {{"pod/job/cpu.max", "max 100000\n"},
                                         {"pod/cpu.max", "150000 100000\n"},
                                         {"cpu.max", "400000 100000\n"},
                                         {"pod/job/memory.max", "1048576\n"},
                                         {"pod/memory.max", "max\n"}});
  EXPECT_EQ(limits.cpus, 1.5);
  EXPECT_EQ(limits.memory, 1048576U);
}

TEST(Cgroup, ReadsVersionOne) {
  const CgroupLimits limits =
      limits_in("v1", "5:cpuset:/job\n4:cpu,cpuacct:/job\n3:memory:/job\n",
                {{"cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n"},
                 {"cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"},
                 {"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                 {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                 {"memory/job/memory.limit_in_bytes", "9223372036854771712\n"}});
  EXPECT_EQ(limits.cpus, 2);
  EXPECT_FALSE(limits.memory);
}

TEST(Cgroup, FindsNoLimitInNonsense) {
  const CgroupLimits limits = limits_in("odd", "0::/\nnonsense", {{"cpu.max", "lots"}});
  EXPECT_FALSE(limits.cpus);
  EXPECT_FALSE(limits.memory);
}

}  // namespace
}  // namespace feedline::test
