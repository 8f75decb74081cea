#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "feedline/export.h"

namespace feedline {

// One of the processes, or devices, that share a dataset.
struct Replica {
  int64_t count = 1;
  int64_t rank = 0;

  friend bool operator==(const Replica&, const Replica&) = default;
};

// How Dataset::distribute divides the work.
struct Distribution {
  enum class Remainder : uint8_t {
    kPad,   // Missing rows repeat a real one, and a last component of bools marks the real ones.
    kDrop,  // Short batches are dropped. The batch size must divide.
  };
  enum class By : uint8_t {
    kBatch,   // All replicas run the same cursors, and each computes its rows of every batch.
    kSource,  // Each reads its own files or records.
  };

  Remainder remainder = Remainder::kPad;
  By by = By::kBatch;
  // Whether a row that fails is masked and counted, in place of failing its batch. It needs kPad.
  bool mask_errors = false;
};

// A store of keys and values that all replicas see, as the frameworks' process groups have. Use one
// object for all of a process's iterators, and start those in the same order on every replica.
// It is called from the threads that call Iterator::next(), and throws if the store is lost.
class FEEDLINE_API ProcessGroup {
 public:
  // `timeout` is how many seconds to wait for other replicas, unless Options::stall_timeout is set.
  ProcessGroup(const Replica& self, double timeout) : self_(self), timeout_(timeout) {}
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  virtual ~ProcessGroup() = default;

  // Replaces any value that the key has.
  virtual void put(const std::string& key, const std::string& value) = 0;
  // Nothing if the key has no value now. It does not wait for one.
  virtual std::optional<std::string> get(const std::string& key) = 0;
  virtual void erase(const std::string& key) = 0;

 private:
  friend class Conversation;

  Replica self_;
  double timeout_;
  std::atomic<uint64_t> conversations_{0};
};

}  // namespace feedline
