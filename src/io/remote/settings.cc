#include "io/remote/settings.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/fail.h"
#include "base/fork.h"
#include "base/system.h"

namespace feedline::remote {
namespace {

struct GuardedSettings {
  ForkSafeMutex mutex;
  Settings value;
};

GuardedSettings& guarded_settings() {
  static GuardedSettings& all = *new GuardedSettings;  // Threads may outlive static objects.
  return all;
}

}  // namespace

Settings settings() {
  const std::lock_guard lock(guarded_settings().mutex);
  return guarded_settings().value;
}

void set_settings(const Settings& wanted) {
  const auto require = [](std::string_view name, auto value, decltype(value) least) {
    if (!(value >= least)) invalid("{} must be at least {}, got {}", name, least, value);
  };
  require("block_bytes", wanted.block_bytes, 4096);
  require("read_ahead_bytes", wanted.read_ahead_bytes, 0);
  require("retries", wanted.retries, 0);
  require("timeout", wanted.timeout, 0.001);
  require("deadline", wanted.deadline, 0.001);
  if (!wanted.cache_dir.empty())
    require("cache_bytes", wanted.cache_bytes, 2 * std::min(wanted.block_bytes, INT64_MAX / 2));
  const std::lock_guard lock(guarded_settings().mutex);
  guarded_settings().value = wanted;
}

double back_off(int64_t failures) {
  constexpr double kFirst = 0.1;
  constexpr double kLongest = 10;
  const double most = std::min(kFirst * std::exp2(static_cast<double>(failures - 1)), kLongest);
  return most * (0.5 + (static_cast<double>(system_entropy() % 1024) / 2048));
}

}  // namespace feedline::remote
