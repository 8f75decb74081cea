#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/system.h"
#include "io/store/chunk_index.h"
#include "io/store/folder.h"
#include "io/store/source_lists.h"

namespace feedline::store {

// The elements of one plan with one set of seeds and source files, by position. Chunks are numbered
// in the order of their publishing. So a process learns of the others' work by looking for the next
// number, and as only one can take that number, no element is stored twice.
//
// Thread-safe, but not for use after a fork.
class CacheFolder {
 public:
  struct Settings {
    ElementSpec spec;
    bool compress = false;
    // No other process may add to it. It is removed with this object, unless it is complete.
    bool is_private = false;
    std::optional<int64_t> length{};  // If it is known beforehand.
    // Optional: the logs of the caches above it.
    std::function<std::vector<std::shared_ptr<const SourceLog>>()> upstream{};
    // Optional: called after the first chunk that this object writes, and once it is complete.
    std::function<void(bool complete)> on_written{};
  };

  // Where a position is, if anywhere.
  struct Found {
    std::optional<Extent> extent{};
    std::optional<Element> unwritten{};

    explicit operator bool() const { return extent || unwritten; }
  };

  // How far it reaches. Before `end`, only a damaged chunk leaves a gap in a stream.
  struct Reach {
    int64_t end = 0;
    bool is_final = false;
  };

  // A place in the input's run, for another process to go on from.
  struct Resume {
    int64_t position = 0;
    std::string cursors{};
  };

  CacheFolder(std::string path, std::unique_ptr<Lease> lease, Settings settings);
  CacheFolder(const CacheFolder&) = delete;
  CacheFolder& operator=(const CacheFolder&) = delete;
  ~CacheFolder();

  const std::string& path() const { return path_; }
  // For the files that are read to fill it.
  const std::shared_ptr<SourceLog>& log() const { return sources_.log(); }

  // Looks at every chunk that is new to it, and at every source file. Returns !is_outdated().
  bool check(const Poll& poll);
  // Takes in the chunks that others have published, unless it has just looked.
  void catch_up(const Poll& poll);
  // Passes that are under way may go on with an outdated folder, but no new one should use it.
  bool is_outdated() const { return outdated_; }
  void mark_outdated() { outdated_ = true; }
  // For an unfinished private folder that nobody reads any more.
  void remove_now();

  Found find(int64_t position);
  Reach reach();
  bool is_complete();

  // Keeps an element until flush(). If one is waiting for that position, it returns that instead.
  Element add(int64_t position, Element element);
  void set_length(int64_t length);
  // Whether enough elements have waited, or long enough, or the last.
  bool is_due();
  // Writes the waiting elements. If that fails they go on waiting. It leaves the work to a thread
  // that is at it already, unless `waits` or too many are waiting.
  void flush(bool waits = true);
  void drop_unwritten();
  // For a chunk that is damaged or gone.
  void discard(const StoredChunk& chunk);

  // Call after flush().
  void save_resume(const Resume& resume);
  // The start, if there is none that can be used.
  Resume load_resume(const Poll& poll);
  void drop_resume();

 private:
  using Rows = std::vector<std::pair<int64_t, Element>>;

  // These need `files_mutex_`.
  void adopt_new(int64_t known_chunks, const Poll& poll);
  void adopt_chunk(const Poll& poll);
  void publish_rows(Rows rows, int64_t source_lists);
  int64_t publish_sources();
  void publish_mark(std::string_view name, const Format& format, const Resume& mark);
  std::optional<Resume> read_mark(std::string_view name, const Format& format, const Poll& poll);

  bool is_complete_locked() const { return length_ && index_.size() == *length_; }
  void release_rows(const Rows& rows);

  const std::string path_;
  const uint64_t owner_;
  const Settings settings_;
  std::atomic<bool> outdated_{false};

  std::mutex files_mutex_;  // Taken before `mutex_`.
  std::unique_ptr<Lease> lease_;
  SourceLists sources_;
  int64_t next_chunk_ = 0;
  Clock::time_point next_look_;
  bool has_written_ = false;
  std::atomic<bool> has_length_file_{false};

  std::mutex mutex_;
  ChunkIndex index_;
  int64_t end_ = 0;
  std::optional<int64_t> length_;
  std::map<int64_t, Element> unwritten_;
  size_t unwritten_bytes_ = 0;
  Clock::time_point due_at_;
};

}  // namespace feedline::store
