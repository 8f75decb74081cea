#pragma once

#include <functional>

namespace feedline {

// For a kernel whose work has no bound: throws if the work of this thread should stop.
void checkpoint();

// While one lives, checkpoint() on its thread calls `check`, and those of the enclosing scopes.
class CheckpointScope {
 public:
  explicit CheckpointScope(std::function<void()> check);
  CheckpointScope(const CheckpointScope&) = delete;
  CheckpointScope& operator=(const CheckpointScope&) = delete;
  ~CheckpointScope();

 private:
  friend void checkpoint();

  std::function<void()> check_;
  CheckpointScope* enclosing_;
};

}  // namespace feedline
