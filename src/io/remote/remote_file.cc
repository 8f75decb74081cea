#include "io/remote/remote_file.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/fail.h"
#include "base/fork.h"
#include "base/host_lock.h"
#include "io/remote/aliases.h"
#include "io/remote/disk_cache.h"
#include "io/remote/transfer.h"

namespace feedline::remote {
namespace {

constexpr uint64_t kObjectHeadBytes = uint64_t{64} << 10;
constexpr uint64_t kMostBlocksAhead = 16;

// Over all files, so that they share Settings::read_ahead_bytes.
constinit std::atomic<uint64_t> bytes_in_windows{0};
constinit std::atomic<uint64_t> open_windows{0};

// A transfer that counts against the budget while it lives.
struct Fetch {
  Fetch(std::unique_ptr<Transfer> started, uint64_t bytes)
      : transfer(std::move(started)), size(bytes) {
    bytes_in_windows += size;
  }
  Fetch(const Fetch&) = delete;
  Fetch& operator=(const Fetch&) = delete;
  ~Fetch() { bytes_in_windows -= size; }

  const std::unique_ptr<Transfer> transfer;
  const uint64_t size;
};

// The ranges that one reader has in memory or on their way. One thread at a time.
class Window {
 public:
  Window(std::string url, FileVersion version, Access access, Settings settings)
      : url_(std::move(url)),
        version_(version),
        settings_(std::move(settings)),
        block_(settings_.block_bytes),
        is_in_order_(access == Access::kInOrder) {
    // With no tag, nothing would tell that the blocks are stale.
    if (!settings_.cache_dir.empty() && version.modified_ns != 0)
      cache_.emplace(settings_, url_, version);
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() { set_open(false); }

  void adopt_head(std::unique_ptr<Transfer> head, uint64_t size) {
    if (!cache_ && size > 0) fetches_.try_emplace(0, std::move(head), size);
  }

  void read(uint64_t offset, std::span<char> buffer) {
    const uint64_t end = offset + buffer.size();
    if (is_in_order_ && end == version_.size && offset > next_ &&
        buffer.size() <= kObjectHeadBytes) {
      peek_at_tail(offset, buffer);
      return;
    }
    run_ = offset == next_ ? run_ + last_size_ : 0;
    last_size_ = buffer.size();
    next_ = end;
    // A run earns its reading ahead, so that reads at random places fetch nothing else.
    const uint64_t earned = run_ >= kObjectHeadBytes ? 4 * run_ : 0;
    const uint64_t ahead = is_in_order_ ? version_.size : earned;
    const uint64_t horizon = end + std::min(ahead, version_.size - end);
    try {
      while (!buffer.empty()) {
        forget_outside(offset, horizon);
        fetch_up_to(offset, end, horizon);
        const size_t copied = take(offset, buffer);
        buffer = buffer.subspan(copied);
        offset += copied;
      }
    } catch (...) {
      fetches_.clear();  // A later read starts afresh.
      set_open(false);
      throw;
    }
    if (!is_in_order_) forget_outside(end, horizon);
  }

 private:
  using Entry = std::pair<const uint64_t, Fetch>;

  Entry* find(uint64_t offset) {
    const auto after = fetches_.upper_bound(offset);
    if (after == fetches_.begin()) return nullptr;
    Entry& entry = *std::prev(after);
    return offset - entry.first < entry.second.size ? &entry : nullptr;
  }

  // hash_of_ends() comes before reading in order, and must not undo or await the reading ahead.
  void peek_at_tail(uint64_t offset, std::span<char> buffer) {
    const uint64_t within = offset % block_;
    if (cache_ && within + buffer.size() <= block_ && cache_->read(offset - within, within, buffer))
      return;
    if (const Entry* head = find(0); head && head->second.size == version_.size) {
      take(offset, buffer);
      return;
    }
    Transfer tail(url_, offset, buffer.size(), version_, settings_);
    tail.first(buffer.size()).copy(buffer.data(), buffer.size());
  }

  void forget_outside(uint64_t start, uint64_t horizon) {
    std::erase_if(fetches_, [&](const Entry& entry) {
      // What is on disk need not stay in memory.
      if (cache_ && start == horizon) return true;
      return entry.first + entry.second.size <= start || entry.first > horizon;
    });
    if (fetches_.empty()) set_open(false);
  }

  // The range at `offset` is fetched whatever the budget says, and the others if it has room.
  void fetch_up_to(uint64_t offset, uint64_t end, uint64_t horizon) {
    const auto budget = static_cast<uint64_t>(settings_.read_ahead_bytes);
    const uint64_t share = budget / (open_windows + (is_open_ ? 0 : 1));
    const uint64_t blocks = std::clamp<uint64_t>(share / block_, 1, kMostBlocksAhead);
    uint64_t start = cache_ ? offset - (offset % block_) : offset;
    for (uint64_t count = 0; start < horizon && count < blocks; ++count) {
      if (const Entry* entry = find(start)) {
        start = entry->first + entry->second.size;
        continue;
      }
      uint64_t size = std::min(block_, version_.size - start);
      if (!cache_) {
        // Ranges grow with the run, and never shrink to the slivers by which the horizon moves.
        size =
            std::min(size, horizon == end ? end - start : std::max(horizon - start, horizon - end));
        if (const auto after = fetches_.upper_bound(start); after != fetches_.end()) {
          size = std::min(size, after->first - start);
        }
      }
      if (count > 0 && bytes_in_windows + size > budget) return;
      if (!cache_ || !cache_->has(start)) begin_fetch(start, size);
      start += size;
    }
  }

  Entry& begin_fetch(uint64_t start, uint64_t size) {
    set_open(true);
    return *fetches_
                .try_emplace(
                    start, std::make_unique<Transfer>(url_, start, size, version_, settings_), size)
                .first;
  }

  // Fills the start of `buffer`, and returns how much.
  size_t take(uint64_t offset, std::span<char> buffer) {
    Entry* entry = find(offset);
    if (!entry) {
      const uint64_t start = offset - (offset % block_);
      const uint64_t size = std::min(block_, version_.size - start);
      const auto part = buffer.first(std::min<uint64_t>(buffer.size(), start + size - offset));
      if (cache_ && cache_->read(start, offset - start, part)) return part.size();
      entry = &begin_fetch(start, size);
    }
    auto& [start, fetch] = *entry;
    const uint64_t within = offset - start;
    const uint64_t needed = cache_ ? fetch.size : std::min(fetch.size, within + buffer.size());
    const std::string_view bytes = fetch.transfer->first(needed);
    if (cache_ && std::exchange(last_stored_, start) != start) cache_->write(start, bytes);
    return bytes.copy(buffer.data(), buffer.size(), within);
  }

  void set_open(bool is_open) {
    if (std::exchange(is_open_, is_open) == is_open) return;
    is_open ? ++open_windows : --open_windows;
    last_stored_.reset();
  }

  const std::string url_;
  const FileVersion version_;
  const Settings settings_;
  const uint64_t block_;
  const bool is_in_order_;
  std::optional<DiskCache> cache_;
  std::map<uint64_t, Fetch> fetches_;  // By offset. They do not overlap.
  std::optional<uint64_t> last_stored_;
  bool is_open_ = false;
  uint64_t next_ = 0;  // Where the last read ended.
  uint64_t last_size_ = 0;
  uint64_t run_ = 0;  // The bytes that were read in a row before the present read.
};

class RemoteFile final : public File {
 public:
  RemoteFile(std::string url, FileVersion version, Access access, Settings settings)
      : url_(std::move(url)), version_(version), access_(access), settings_(std::move(settings)) {}

  void adopt_head(std::unique_ptr<Transfer> head, uint64_t size) {
    idle_ = borrow_window();
    idle_->adopt_head(std::move(head), size);
  }

  FileVersion version() const override { return version_; }

  // No lock is held while it waits: a thread that finds the window in use makes another.
  void read(uint64_t offset, std::span<char> buffer) const override {
    if (offset > version_.size || buffer.size() > version_.size - offset) {
      throw FileChanged(text("'{}' ends early, at offset {}", url_, version_.size));
    }
    host_lock::release();
    note_use();
    std::unique_ptr<Window> window = borrow_window();
    window->read(offset, buffer);
    const std::lock_guard lock(mutex_);
    std::swap(idle_, window);
  }

  // An object with no tag is told by its ends.
  SourceStamp stamp() const {
    if (version_.modified_ns == 0 && ends_ == 0) {
      const SourceLog::Scope unlogged(nullptr);
      ends_ = static_cast<int64_t>(hash_of_ends(*this) >> 1);
    }
    return {alias_of(url_), static_cast<int64_t>(version_.size), version_.modified_ns, ends_};
  }

  void note_use() const {
    if (const std::shared_ptr<SourceLog> log = SourceLog::current()) log->add(stamp());
  }

 private:
  std::unique_ptr<Window> borrow_window() const {
    const uint64_t generation = fork_generation();
    std::unique_lock lock(mutex_);
    std::unique_ptr<Window> window = std::move(idle_);
    // Nothing serves the transfers that a forked child inherits.
    const bool is_alive = std::exchange(generation_, generation) == generation;
    lock.unlock();
    if (window && is_alive) return window;
    return std::make_unique<Window>(url_, version_, access_, settings_);
  }

  const std::string url_;
  const FileVersion version_;
  const Access access_;
  const Settings settings_;
  mutable std::atomic<int64_t> ends_ = 0;
  mutable ForkSafeMutex mutex_;
  mutable std::unique_ptr<Window> idle_;
  mutable uint64_t generation_ = 0;
};

std::unique_ptr<RemoteFile> look_at_object(const std::string& url, Access access,
                                           uint64_t head_bytes) {
  const Settings chosen = settings();
  // A cache may have the bytes, so then only the version is asked for.
  head_bytes = chosen.cache_dir.empty() ? std::min<uint64_t>(head_bytes, chosen.block_bytes) : 1;
  auto head = std::make_unique<Transfer>(url, 0, head_bytes, std::nullopt, chosen);
  const FileVersion version = head->version();
  auto file = std::make_unique<RemoteFile>(url, version, access, chosen);
  file->adopt_head(std::move(head), std::min(head_bytes, version.size));
  return file;
}

}  // namespace

std::unique_ptr<File> open_object(const std::string& url, Access access) {
  try {
    std::unique_ptr<RemoteFile> file =
        look_at_object(url, access, access == Access::kInOrder ? UINT64_MAX : kObjectHeadBytes);
    file->note_use();
    return file;
  } catch (const Error&) {
    if (const std::shared_ptr<SourceLog> log = SourceLog::current()) log->add({alias_of(url)});
    throw;
  }
}

std::unique_ptr<File> reopen_object(const std::string& url, FileVersion version, Access access) {
  return std::make_unique<RemoteFile>(url, version, access, settings());
}

bool is_object_current(const SourceStamp& stamp) {
  const std::optional<std::string> url = find_aliased(stamp.path);
  if (!url) return false;
  try {
    return look_at_object(*url, Access::kUnknown, 1)->stamp() == stamp;
  } catch (const Error& error) {
    if (error.code() != Code::kNotFound && error.code() != Code::kPermissionDenied) throw;
    return stamp.size < 0;
  }
}

}  // namespace feedline::remote
