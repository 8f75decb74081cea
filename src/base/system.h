#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

// What the engine asks of the operating system, files aside.
namespace feedline {

using Clock = std::chrono::steady_clock;
using Nanos = std::chrono::nanoseconds;

inline double to_seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

// Since 1970. Files may be dated before 1678 or after 2262, and then it wraps around.
inline int64_t nanos_of(const timespec& time) {
  return static_cast<int64_t>((static_cast<uint64_t>(time.tv_sec) * 1'000'000'000) + time.tv_nsec);
}

// The size of the compute pool: FEEDLINE_THREADS, else what CPU affinity and cgroup quota allow.
int compute_threads();

// Physical memory, or the cgroup's limit if that is lower.
size_t memory_limit();

struct CgroupLimits {
  std::optional<double> cpus;
  std::optional<size_t> memory;
};

// The tightest limits on the path from a process's cgroups up to the root, for cgroup v1 and v2.
// `membership` is the text of /proc/self/cgroup, and `root` is where the hierarchy is mounted.
CgroupLimits read_cgroup_limits(std::string_view membership, const std::string& root);

uint64_t system_entropy();

// Hints: they may do nothing.
void prefer_huge_pages(void* memory, size_t size);
void name_this_thread(const char* name);

}  // namespace feedline
