#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/fork.h"

namespace feedline {

// What a path held when it was opened. Any write to a file moves its time of change, even one that
// restores its time of modification.
struct SourceStamp {
  std::string path;
  int64_t size = -1;  // Negative if it could not be opened.
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;

  // Whether the path holds the same now.
  bool is_current() const;
  uint64_t hash() const;

  friend bool operator==(const SourceStamp&, const SourceStamp&) = default;
};

// The files that a computation has read, so that its stored results can be known to be stale.
// Thread-safe, and it outlives a fork.
class SourceLog : public std::enable_shared_from_this<SourceLog> {
 public:
  // While one lives, the files that this thread opens go to `log`, which may be null. So do those
  // of any run that the thread starts.
  class Scope {
   public:
    explicit Scope(SourceLog* log);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    SourceLog* enclosing_;
  };

  // That of this thread's innermost Scope, or null.
  static std::shared_ptr<SourceLog> current();
  // For open_file(), before anything is read. `descriptor` is negative if opening failed.
  static void note_opened(const std::string& path, int descriptor);

  // Does nothing if it has the stamp.
  void add(const SourceStamp& stamp);
  // Gives current() its stamps, and those that it gets later: for work that is taken over.
  void pass_on();
  // Appends some stamps from number `next` on, and moves that. Returns false if there are none.
  bool read(size_t& next, std::vector<SourceStamp>& out) const;

 private:
  mutable ForkSafeMutex mutex_;
  std::vector<SourceStamp> stamps_;
  std::unordered_set<uint64_t> hashes_;
  std::vector<std::weak_ptr<SourceLog>> heirs_;
};

// A mix-in for a stage that keeps values between runs, and so may give them without opening a file.
class KeepsSources {
 public:
  virtual ~KeepsSources() = default;
  // Of the values that it keeps now. May be null.
  virtual std::shared_ptr<const SourceLog> kept_sources() const = 0;
};

}  // namespace feedline
