#include "runtime/root_cursor.h"

#include "base/fail.h"

namespace feedline {

RootCursor::RootCursor(NodeTree& nodes, const Progress& start)
    : node_(nodes.root()),
      input_(node_.open(Context())),
      position_(start.snapshot.position),
      first_wanted_(start.received) {
  if (start.snapshot.cursors.bytes.empty()) return;
  RecipeReader in(start.snapshot.cursors, nodes);
  restore_state(in);
  in.expect_end();
}

Snapshot RootCursor::snapshot() const {
  RecipeWriter out(RecipeWriter::Purpose::kState);
  save_state(out);
  return {position_, out.finish()};
}

Flow RootCursor::advance(Recipes& out, size_t limit) {
  if (position_ >= first_wanted_) {
    const size_t before = out.size();
    const Flow flow = input_->pull(out, limit);
    position_ += static_cast<int64_t>(out.size() - before);
    has_ended_ = flow == Flow::kEnd;
    return flow;
  }
  Recipes dropped;
  size_t bytes = 0;
  const Flow flow =
      node_.runtime().pull_into_buffer(*input_, dropped, first_wanted_ - position_, bytes);
  position_ += std::ssize(dropped);
  if (flow == Flow::kEnd && position_ < first_wanted_) {
    fail(Code::kDataLoss, "the data ends after {} elements, but gave {} before", position_,
         first_wanted_);
  }
  return flow == Flow::kEnd ? Flow::kMore : flow;
}

}  // namespace feedline
