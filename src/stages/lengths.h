#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/fork.h"
#include "expr/user_code.h"
#include "plan/stage.h"

// The stages whose length the user gives.
namespace feedline::stages {

// The shapes of the elements may differ.
StagePtr from_list(std::vector<Element> elements);

// Keeps the calls of one object apart, whichever datasets and iterators make them.
class CallLock {
 public:
  // After a fork it is another, since the thread that held the old one is gone.
  std::shared_ptr<std::mutex> mutex();

 private:
  ForkSafeMutex guard_;
  std::shared_ptr<std::mutex> mutex_;
  uint64_t generation_ = 0;
};

// The results of `get` for the int64 scalars 0 to length - 1. With no `parallel_calls`, it is
// called only on demand, and under `lock`.
StagePtr from_indexable(CallbackPtr get, const ElementSpec& spec, int64_t length,
                        std::optional<int64_t> parallel_calls, std::shared_ptr<CallLock> lock);

// `expected` may be kInfiniteCardinality.
StagePtr assert_cardinality(StagePtr input, int64_t expected);

}  // namespace feedline::stages
