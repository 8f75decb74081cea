#pragma once

#include "plan/node.h"
#include "runtime/state.h"

namespace feedline {

// The cursor of a plan's last stage, as the iterator reads it: it counts the elements, drops those
// that the consumer has received already, and takes snapshots.
class RootCursor final : public Cursor {
 public:
  RootCursor(NodeTree& nodes, const Progress& start);

  int64_t position() const { return position_; }
  bool has_ended() const { return has_ended_; }

  Snapshot snapshot() const;

 private:
  Flow advance(Recipes& out, size_t limit) override;
  void save_state(RecipeWriter& out) const override { input_->save(out); }
  void restore_state(RecipeReader& in) override { input_->restore(in); }

  Node& node_;
  CursorPtr input_;
  int64_t position_;
  int64_t first_wanted_;
  bool has_ended_ = false;
};

}  // namespace feedline
