#include "plan/stage.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "base/fail.h"
#include "expr/op.h"
#include "plan/node.h"
#include "plan/recipe_wire.h"

namespace feedline {
namespace {

class IndexCursor final : public Cursor {
 public:
  IndexCursor(Node& node, Context context)
      : node_(node),
        context_(std::move(context)),
        end_(position_bound(node.stage().cardinality())) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    positions_.resize(std::min<uint64_t>(limit, end_ - next_));
    std::iota(positions_.begin(), positions_.end(), next_);
    if (!positions_.empty()) node_.stage().gather(node_, context_, positions_, out);
    next_ += std::ssize(positions_);
    return next_ == end_ ? Flow::kEnd : Flow::kMore;
  }
  void save_state(RecipeWriter& out) const override { out.count(next_); }
  void restore_state(RecipeReader& in) override { next_ = std::min(in.index(), end_); }

  Node& node_;
  Context context_;
  int64_t next_ = 0;
  int64_t end_;
  std::vector<int64_t> positions_;
};

}  // namespace

void Traits::allow_ahead(int64_t count) {
  const bool unlimited = count == kAutotune || count > kUnlimited - lookahead;
  lookahead = unlimited ? kUnlimited : lookahead + count;
}

void Randomness::restore(const DrawKeys& seeds, int64_t next_epoch) {
  automatic_ = seeds.automatic;
  named_ = seeds.named;
  next_epoch_ = next_epoch;
}

Stage::Stage(std::string_view kind, Role role, std::vector<StagePtr> inputs)
    : kind_(kind), role_(role), inputs_(std::move(inputs)) {
  if (!inputs_.empty()) {
    spec_ = input().spec_;
    cardinality_ = input().cardinality_;
    traits_.indexable = true;
  }
  for (const StagePtr& each : inputs_) {
    const Traits& theirs = each->traits_;
    traits_.indexable = traits_.indexable && theirs.indexable;
    traits_.owes_work = traits_.owes_work || theirs.owes_work;
    traits_.owes_user_code = traits_.owes_user_code || theirs.owes_user_code;
    traits_.owes_io = traits_.owes_io || theirs.owes_io;
    traits_.has_user_code = traits_.has_user_code || theirs.has_user_code;
    traits_.has_ordered_code = traits_.has_ordered_code || theirs.has_ordered_code;
    traits_.has_files = traits_.has_files || theirs.has_files;
    traits_.lookahead = std::min(traits_.lookahead, theirs.lookahead);
    traits_.prefetch = std::max(traits_.prefetch, theirs.prefetch);
    traits_.parallel_calls = std::max(traits_.parallel_calls, theirs.parallel_calls);
    traits_.repeatable = traits_.repeatable && theirs.repeatable;
    for (const Scope* scope : each->free_scopes_) add_free_scope(scope);
    random_depth_ = std::max(random_depth_, each->random_depth_);
    depth_ = std::max(depth_, each->depth_ + 1);
    size_ += each->size_;
    if (each->sharing_) follow(*each->sharing_);
  }
  if (depth_ > kMaxDepth || size_ > kMaxSize) {
    fail(Code::kResourceExhausted, "{}: a pipeline can be {} stages deep and have {} in all", kind,
         kMaxDepth, kMaxSize);
  }
}

// A stage that needs values could give each replica another number of steps, or put one replica's
// values into a state or a cache that another reads.
void Stage::follow(const Sharing& sharing) {
  if (role_ == Role::kBarrier || role_ == Role::kSource) {
    invalid("it needs values, so it cannot follow distribute; move it before that{}",
            kind_ == "map" ? ", or give it num_parallel_calls" : "");
  }
  const bool keeps_steps = role_ == Role::kHint || kind_ == "take" ||
                           (kind_ == "map" && sharing.ending == Sharing::Ending::kWithFirst);
  if (sharing.ending != Sharing::Ending::kTogether && !keeps_steps) {
    invalid(
        "{} cannot follow a distribute by source whose replicas must agree on the end; move "
        "it before distribute",
        kind_);
  }
  if (sharing_ && sharing_ != sharing) invalid("its inputs are distributed in different ways");
  sharing_ = sharing;
}

void Stage::make_random(bool lacks_seed) {
  randomness_ = std::make_unique<Randomness>(lacks_seed);
  ++random_depth_;
}

void Stage::make_random(const Graph& function) {
  if (function.has_op_with(Op::kRandom)) make_random(function.draws_without_seed());
}

void Stage::use_scope(const Scope* scope) {
  if (!scope) return;
  used_scopes_.push_back(scope);
  add_free_scope(scope);
}

void Stage::add_free_scope(const Scope* scope) {
  if (std::ranges::count(free_scopes_, scope) == 0) free_scopes_.push_back(scope);
}

void Stage::close_scope(const Scope* scope) {
  if (std::erase(free_scopes_, scope) > 0) closed_scope_ = scope;
}

bool Stage::may_block(Node& node) const {
  return (role_ != Role::kOrder && role_ != Role::kHint) || an_input_may_block(node);
}

bool Stage::an_input_may_block(const Node& node) {
  return std::ranges::any_of(node.inputs(), [](Node* input) {
    const Stage& stage = input->stage();
    return (stage.traits_.owes_user_code || stage.traits_.owes_io) && stage.may_block(*input);
  });
}

CursorPtr Stage::open(Node& node, const Context& context) const {
  assert(traits_.indexable);
  return std::make_unique<IndexCursor>(node, context);
}

void Stage::gather(Node& /*node*/, const Context& /*context*/,
                   std::span<const int64_t> /*positions*/, Recipes& /*out*/) const {
  throw std::logic_error(text("{} is not indexable", kind_));
}

Recipe Stage::read_recipe(Node& /*node*/, RecipeReader& /*in*/) const {
  damaged(text("{} makes no recipes", kind_));
}

}  // namespace feedline
