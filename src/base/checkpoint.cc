#include "base/checkpoint.h"

#include <utility>

#include "base/host_lock.h"

namespace feedline {
namespace {

thread_local CheckpointScope* innermost_checkpoint_scope = nullptr;

}  // namespace

void checkpoint() {
  host_lock::release();
  for (const CheckpointScope* scope = innermost_checkpoint_scope; scope;
       scope = scope->enclosing_) {
    scope->check_();
  }
}

CheckpointScope::CheckpointScope(std::function<void()> check)
    : check_(std::move(check)), enclosing_(std::exchange(innermost_checkpoint_scope, this)) {}

CheckpointScope::~CheckpointScope() { innermost_checkpoint_scope = enclosing_; }

}  // namespace feedline
