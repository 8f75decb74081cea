#include "base/system.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <random>
#include <sstream>

#include "base/fail.h"

namespace feedline {
namespace {

constexpr int kMaxThreads = 1024;

std::string read_text(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

// Nothing for "max", -1 and a missing file, which all mean that there is no limit.
std::optional<double> positive_number(std::istream& words) {
  double number = 0;
  return words >> number && number > 0 ? std::optional(number) : std::nullopt;
}

void tighten(CgroupLimits& limits, const std::string& folder) {
  std::istringstream cpu(read_text(folder + "/cpu.max") + read_text(folder + "/cpu.cfs_quota_us") +
                         read_text(folder + "/cpu.cfs_period_us"));
  const auto quota = positive_number(cpu);
  const auto period = positive_number(cpu);
  if (quota && period) limits.cpus = std::min(limits.cpus.value_or(INFINITY), *quota / *period);

  std::istringstream memory(read_text(folder + "/memory.max") +
                            read_text(folder + "/memory.limit_in_bytes"));
  if (const auto bytes = positive_number(memory); bytes && *bytes < 0x1p62) {
    limits.memory = std::min(limits.memory.value_or(SIZE_MAX), static_cast<size_t>(*bytes));
  }
}

const CgroupLimits& own_limits() {
  static const CgroupLimits limits =
      read_cgroup_limits(read_text("/proc/self/cgroup"), "/sys/fs/cgroup");
  return limits;
}

}  // namespace

CgroupLimits read_cgroup_limits(std::string_view membership, const std::string& root) {
  CgroupLimits limits;
  std::istringstream lines{std::string(membership)};
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    const bool relevant = controllers.empty() || controllers == "memory" ||
                          ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!relevant) continue;
    while (true) {
      tighten(limits, text("{}/{}{}", root, controllers, path));
      const size_t parent = path.rfind('/');
      if (parent == std::string::npos) break;
      path.resize(parent);
    }
  }
  return limits;
}

int compute_threads() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the engine never writes to the environment.
  if (const char* setting = std::getenv("FEEDLINE_THREADS"); setting && *setting != '\0') {
    const std::string_view digits = setting;
    int threads = 0;
    const auto parsed = std::from_chars(digits.begin(), digits.end(), threads);
    if (parsed.ptr != digits.end() || threads < 1 || threads > kMaxThreads) {
      invalid("FEEDLINE_THREADS must be a number from 1 to {}, got '{}'", kMaxThreads, digits);
    }
    return threads;
  }
  cpu_set_t allowed;
  const double cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  const double usable = std::min(cpus, std::ceil(own_limits().cpus.value_or(cpus)));
  return std::clamp(static_cast<int>(usable), 1, kMaxThreads);
}

size_t memory_limit() {
  static const size_t limit =
      std::min(static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE),
               own_limits().memory.value_or(SIZE_MAX));
  return limit;
}

uint64_t system_entropy() {
  std::random_device device;
  return (uint64_t{device()} << 32) | device();
}

void prefer_huge_pages(void* memory, size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, memory, size)) madvise(memory, size / page * page, MADV_HUGEPAGE);
}

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace feedline
