#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "io/source_log.h"

namespace feedline::store {

// Called now and then during long work. It may be empty, and may throw.
using Poll = std::function<void()>;

std::string encode_sources(const std::vector<SourceStamp>& stamps);
std::vector<SourceStamp> decode_sources(std::string_view sealed);

// The files that a cache folder's elements came from: its numbered lists, and what this process has
// read since. Only log() is thread-safe.
class SourceLists {
 public:
  explicit SourceLists(std::string folder) : folder_(std::move(folder)) {}

  const std::shared_ptr<SourceLog>& log() const { return log_; }

  // Whether no file that it knows of has changed.
  bool are_current(const Poll& poll) const;
  // Reads the first `count` lists. Returns false if one is lost, or names a file that has changed.
  bool load(int64_t count, const Poll& poll);

  // Adds what is new in another log.
  void absorb(const std::shared_ptr<const SourceLog>& other);
  // Writes what no list has yet. Returns how many lists then cover the whole log.
  int64_t publish();

 private:
  std::string folder_;
  std::shared_ptr<SourceLog> log_ = std::make_shared<SourceLog>();
  int64_t lists_ = 0;
  bool is_sound_ = true;
  size_t published_ = 0;                 // A place in the log.
  std::unordered_set<uint64_t> loaded_;  // The hashes of the stamps that came from lists.
  std::map<std::shared_ptr<const SourceLog>, size_t> absorbed_;
};

}  // namespace feedline::store
