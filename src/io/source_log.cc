#include "io/source_log.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <mutex>
#include <thread>
#include <utility>

#include "base/random.h"
#include "base/system.h"
#include "base/urls.h"
#include "base/wire.h"
#include "io/remote/remote_file.h"

namespace feedline {
namespace {

thread_local SourceLog* innermost_source_log = nullptr;

SourceStamp stamp_of(const std::string& path, const struct stat& status) {
  return {path, status.st_size, nanos_of(status.st_mtim), nanos_of(status.st_ctim)};
}

// File times move in ticks of some milliseconds. Once the file's tick is over, any further write
// gives it another stamp.
void wait_out_tick(int64_t changed_ns) {
  constexpr int64_t kLongestTick = 20'000'000;
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0;) {
    const int64_t ahead = changed_ns - nanos_of(now);
    if (ahead < 0 || ahead > kLongestTick) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

bool SourceStamp::is_current() const {
  if (is_url(path)) return remote::is_object_current(*this);
  if (size < 0) return access(path.c_str(), R_OK) != 0;
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && *this == stamp_of(path, status);
}

uint64_t SourceStamp::hash() const {
  return hash_bytes(path, mix(mix(size, modified_ns), changed_ns));
}

SourceLog::Scope::Scope(SourceLog* log) : enclosing_(std::exchange(innermost_source_log, log)) {}

SourceLog::Scope::~Scope() { innermost_source_log = enclosing_; }

std::shared_ptr<SourceLog> SourceLog::current() {
  return innermost_source_log ? innermost_source_log->shared_from_this() : nullptr;
}

void SourceLog::note_opened(const std::string& path, int descriptor) {
  if (!innermost_source_log) return;
  const int number = errno;
  struct stat status{};
  const bool is_open = descriptor >= 0 && fstat(descriptor, &status) == 0;
  const SourceStamp stamp = is_open ? stamp_of(path, status) : SourceStamp{path};
  innermost_source_log->add(stamp);
  wait_out_tick(stamp.changed_ns);
  errno = number;
}

void SourceLog::add(const SourceStamp& stamp) {
  const uint64_t hash = stamp.hash();
  std::unique_lock lock(mutex_);
  if (!hashes_.insert(hash).second) return;
  stamps_.push_back(stamp);
  const std::vector<std::weak_ptr<SourceLog>> heirs = heirs_;
  lock.unlock();
  for (const std::weak_ptr<SourceLog>& each : heirs) {
    if (const std::shared_ptr<SourceLog> heir = each.lock()) heir->add(stamp);
  }
}

void SourceLog::pass_on() {
  const std::shared_ptr<SourceLog> heir = current();
  if (!heir) return;
  std::unique_lock lock(mutex_);
  heirs_.push_back(heir);
  const std::vector<SourceStamp> stamps = stamps_;
  lock.unlock();
  for (const SourceStamp& stamp : stamps) heir->add(stamp);
}

bool SourceLog::read(size_t& next, std::vector<SourceStamp>& out) const {
  constexpr size_t kMostAtOnce = 1024;
  const std::lock_guard lock(mutex_);
  const auto some = std::span(stamps_).subspan(next, std::min(kMostAtOnce, stamps_.size() - next));
  out.insert(out.end(), some.begin(), some.end());
  next += some.size();
  return !some.empty();
}

}  // namespace feedline
