#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "feedline/error.h"

namespace feedline::remote {

struct Failure {
  Code code = Code::kUnavailable;
  std::string cause;
  bool is_transient = false;  // Whether another try may succeed.
};

// One try at a range of an object. Whoever serves it calls begin(), receive() for each piece of the
// body, and finish(), in that order and from one thread at a time. Any may come late, or never.
class Request {
 public:
  struct Range {
    std::string url;
    uint64_t offset = 0;
    uint64_t size = 0;       // Positive. Unless it is pinned, it may reach past the object's end.
    bool is_pinned = false;  // Whether the object's version is known from an earlier answer.
    double delay = 0;        // Seconds to wait first.
  };

  virtual ~Request() = default;

  virtual const Range& range() const = 0;
  // Once this is false, the work should be dropped. Thread-safe.
  virtual bool is_wanted() const = 0;

  // Describes the object that the body comes from. `tag` changes with its content, and is empty if
  // the store has none. The body starts at `offset`: 0 from a store that ignores ranges.
  virtual void begin(uint64_t object_size, std::string_view tag, uint64_t offset) = 0;
  virtual void receive(std::string_view bytes) = 0;
  virtual void finish(std::optional<Failure> failure) = 0;
};

// What the engine needs from its host in order to read URLs. The host moves the bytes. Retries,
// deadlines, versions and reading ahead are the engine's. Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Makes it ready for use in this process, which may be a forked child. It may block, and throw.
  virtual void prepare() = 0;

  // These two never block, or run the host's code.
  virtual void submit(std::shared_ptr<Request> request) = 0;
  virtual void drop_unwanted() = 0;

  // Runs `pause`, which is brief, without the host's lock. Throws if the user has interrupted.
  virtual void wait(const std::function<void()>& pause) = 0;
};

// For the host, before any URL is opened. `system` must live for ever.
void install_file_system(FileSystem* system);
// Prepared. Throws if there is none.
FileSystem& file_system_for(const std::string& url);

}  // namespace feedline::remote
