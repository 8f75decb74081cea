#include "stages/store/cache_site.h"

#include <mutex>

#include "base/fail.h"
#include "base/warning.h"
#include "stages/store/stream_fill.h"

namespace feedline::stages {

using store::CacheFolder;

struct CacheSite::Shared {
  uint64_t seeds = 0;
  std::shared_ptr<CacheFolder> folder;
  Ref<StreamFill> fill;
};

CacheSite::CacheSite(store::CacheRoot root, CacheFolder::Settings settings)
    : root_(std::move(root)), settings_(std::move(settings)), shared_(new Shared) {}

CacheSite::~CacheSite() {
  if (generation_ == fork_generation()) delete shared_;
}

CacheSite::Shared& CacheSite::shared() {
  if (std::exchange(generation_, fork_generation()) != fork_generation()) shared_ = new Shared;
  return *shared_;
}

std::shared_ptr<CacheFolder> CacheSite::open(uint64_t seeds, const store::Poll& poll) {
  Shared old;  // Declared first: nothing may be freed under the lock.
  std::shared_ptr<CacheFolder> known;
  std::shared_ptr<CacheFolder> fresh;
  std::unique_lock lock(mutex_);
  if (shared().seeds == seeds) known = shared().folder;
  // Another process may have completed what this one has not begun.
  const bool is_unused = settings_.is_private && !shared().fill;
  lock.unlock();
  if (known && (!is_unused || known->reach().is_final) && known->check(poll)) return known;
  fresh = root_.open(seeds, settings_, poll);
  lock.lock();
  if (const Shared& now = shared(); now.folder && now.folder != known && now.seeds == seeds) {
    return now.folder;  // Another run was quicker.
  }
  old = std::exchange(shared(), {seeds, fresh, {}});
  return fresh;
}

Ref<StreamFill> CacheSite::join_fill(const std::shared_ptr<CacheFolder>& folder) {
  Ref<StreamFill> spare = make_ref<StreamFill>(root_, folder, !settings_.is_private);
  const std::lock_guard lock(mutex_);
  Shared& now = shared();
  // Two runs of a generator must never fill one folder.
  if (settings_.is_private && now.folder != folder && !folder->reach().is_final) {
    folder->mark_outdated();
  }
  if (now.folder == folder && now.fill && now.fill->suits_new_pass() && now.fill->join()) {
    return now.fill;
  }
  if (settings_.is_private && folder->is_outdated()) return {};
  Ref<StreamFill> fill = spare;
  fill->join();
  if (now.folder == folder) std::swap(now.fill, spare);
  return fill;
}

std::shared_ptr<const SourceLog> CacheSite::sources() {
  const std::lock_guard lock(mutex_);
  return shared().folder ? shared().folder->log() : nullptr;
}

bool CacheReader::read(CacheFolder& folder, int64_t position, std::span<Slot> out) {
  while (true) {
    try {
      if (folder_ == &folder && rows_.read_on(position, out)) return true;
      const CacheFolder::Found found = folder.find(position);
      if (found.extent) {
        if (std::exchange(folder_, &folder) != &folder) rows_.rest();
        rows_.read(*found.extent, position, out);
      } else if (found.unwritten) {
        for (size_t i = 0; i < out.size(); ++i) out[i].assign((*found.unwritten)[i]);
      }
      return static_cast<bool>(found);
    } catch (const Error& error) {
      if (error.code() != Code::kDataLoss && error.code() != Code::kNotFound) throw;
      damage_ = error.what();
      folder.discard(*rows_.chunk());
    }
  }
}

void CacheReader::rest() {
  folder_ = nullptr;
  rows_.rest();
}

void report_unwritten(const Node& cache) {
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() == Code::kNotFound) return;  // The user has removed the cache.
    print_warning(text("{}: some elements were not stored: {}", cache.label(), error.what()));
  } catch (const std::exception& error) {
    print_warning(text("{}: some elements were not stored: {}", cache.label(), error.what()));
  }
}

}  // namespace feedline::stages
