#include "plan/node.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/shapes.h"
#include "plan/held.h"
#include "plan/plan_wire.h"

namespace feedline {
namespace {

class FailedCursor final : public Cursor {
 public:
  explicit FailedCursor(std::exception_ptr error) : outcome_{{}, std::move(error)} {}

 private:
  Flow advance(Recipes& out, size_t /*limit*/) override {
    out.push_back(hold(std::move(outcome_)));
    return Flow::kEnd;
  }
  void save_state(RecipeWriter& /*out*/) const override {}
  void restore_state(RecipeReader& /*in*/) override {}

  Outcome outcome_;
};

// It errs towards true, which is safe wherever the specs agree.
bool may_pass_on(const Stage& stage, const Stage& input) {
  if (stage.role() == Stage::Role::kSource || stage.role() == Stage::Role::kDeferred) return false;
  const auto is_within = [](const TensorSpec& narrow, const TensorSpec& wide) {
    return narrow.dtype == wide.dtype && common_shape(narrow.shape, wide.shape) == wide.shape;
  };
  return std::ranges::equal(input.spec(), stage.spec(), is_within);
}

class DrawChooser {
 public:
  explicit DrawChooser(const EpochChoice& choice) : choice_(choice) {}

  // `given` is the epoch that a later stage has chosen for this one.
  void visit(const Stage& stage, std::optional<int64_t> given) {
    if (stage.random_depth() == 0) return;
    Randomness* randomness = stage.randomness();
    const int64_t epoch = given || !randomness ? given.value_or(0) : epoch_of(*randomness);
    if (stage.counts_epochs()) given = epoch;
    if (stage.freezes_input()) given = 0;
    for (const StagePtr& input : stage.inputs()) visit(*input, given);
    if (randomness) draws.push_back({randomness->seeds(), epoch});
  }

  std::vector<NodeDraws> draws;

 private:
  // A stage that the plan uses twice still moves on by one epoch.
  int64_t epoch_of(Randomness& randomness) {
    if (choice_.named) return *choice_.named;
    const auto [entry, is_new] = epochs_.try_emplace(&randomness);
    if (is_new) entry->second = choice_.advance ? randomness.take_epoch() : randomness.next_epoch();
    return entry->second;
  }

  const EpochChoice& choice_;
  std::map<const Randomness*, int64_t> epochs_;
};

}  // namespace

bool Node::reaches(const Node& later) const {
  const Node* node = this;
  while (node != &later && node->reaches_consumer_) node = node->consumer_;
  return node == &later;
}

const Node& Node::source_of_bindings(const Scope& scope) const {
  for (const Node* node = this; node->consumer_; node = node->consumer_) {
    const Node& consumer = *node->consumer_;
    if (consumer.stage().bound_scope() == &scope && node != &consumer.input(0)) {
      return consumer.input(0);
    }
  }
  damaged("an element is outside its function");
}

CursorPtr Node::open(const Context& context) {
  if (stage_->role() == Stage::Role::kHint) return input().open(context);
  CursorPtr cursor;
  try {
    cursor = stage_->open(*this, context);
  } catch (const Error&) {
    cursor = std::make_unique<FailedCursor>(capture_error(label_));
  }
  cursor->counted_by_ = this;
  return cursor;
}

void Node::gather(const Context& context, std::span<const int64_t> positions, Recipes& out) {
  if (stage_->role() == Stage::Role::kHint) {
    input().gather(context, positions, out);
  } else if (!positions.empty()) {
    const CursorTimer::Scope timed(runtime_->cursor_timer(), *counters_);
    stage_->gather(*this, context, positions, out);
    counters_->count_pull(positions.size(), false);
  }
}

std::vector<NodeDraws> choose_draws(const Stage& root, const EpochChoice& choice) {
  DrawChooser chooser(choice);
  chooser.visit(root, std::nullopt);
  return std::move(chooser.draws);
}

std::string label_of(const Stage& stage, int number) {
  if (stage.role() == Stage::Role::kHint) return std::string(stage.kind());
  const std::string name = stage.function_name();
  return text("{}#{}{}", stage.kind(), number, name.empty() ? name : text("({})", name));
}

NodeTree::NodeTree(StagePtr root, Runtime& runtime, std::span<const NodeDraws> draws)
    : plan_(std::move(root)) {
  build(*plan_, runtime, 0, runtime.options().optimize ? Rewriting::kFull : Rewriting::kOff, draws);
}

NodeTree::NodeTree(StagePtr root, Runtime& runtime, const Node& model) : plan_(std::move(root)) {
  copy(model, runtime);
}

NodeTree::NodeTree(StagePtr root, Runtime& runtime, Reader& in) : plan_(std::move(root)) {
  read(*plan_, runtime, in);
}

void NodeTree::write(Writer& out) const {
  for (const Node& node : nodes_) {
    out.string(node.label_);
    out.count(static_cast<uint64_t>(node.rewriting_));
    for (const DrawKeys& keys : {node.keys_, node.fixed_keys_}) {
      out.word(keys.automatic);
      out.word(keys.named);
    }
  }
}

Node& NodeTree::read(const Stage& stage, Runtime& runtime, Reader& in) {
  std::vector<Node*> inputs;
  for (const StagePtr& input : stage.inputs()) inputs.push_back(&read(*input, runtime, in));
  Node& node = add(stage, runtime, std::move(inputs));
  node.label_ = in.string();
  node.rewriting_ = static_cast<Rewriting>(in.index(static_cast<int>(Rewriting::kFull) + 1));
  node.keys_ = {in.word(), in.word()};
  node.fixed_keys_ = {in.word(), in.word()};
  node.counters_ = node.number_ < 0 ? node.input().counters_ : std::make_shared<Counters>();
  return node;
}

Node& NodeTree::add(const Stage& stage, Runtime& runtime, std::vector<Node*> inputs) {
  Node& node = nodes_.emplace_back();
  node.stage_ = &stage;
  node.runtime_ = &runtime;
  node.inputs_ = std::move(inputs);
  for (Node* input : node.inputs_) {
    input->consumer_ = &node;
    input->reaches_consumer_ = may_pass_on(stage, input->stage());
  }
  node.has_local_code_ =
      runtime.options().workers && !stage.lends_user_code() && !stage.user_code().empty();
  if (stage.role() != Stage::Role::kHint) {
    node.number_ = static_cast<int>(numbered_.size());
    numbered_.push_back(&node);
  }
  return node;
}

// The path records only the branches taken, and a stage is told from those above it by its random
// depth. So adding a stage at the end of a pipeline changes none of the draws before it.
Node& NodeTree::build(const Stage& stage, Runtime& runtime, uint64_t path, Rewriting rewriting,
                      std::span<const NodeDraws>& draws) {
  const bool restarts_path = stage.freezes_input() && stage.random_depth() > 0;
  const uint64_t onward = restarts_path ? fingerprint(stage) : path;
  std::vector<Node*> inputs;
  for (const StagePtr& input : stage.inputs()) {
    const uint64_t branch = stage.inputs().size() > 1 ? mix(onward, inputs.size()) : onward;
    inputs.push_back(&build(*input, runtime, branch, rewriting_above(stage, rewriting), draws));
  }
  if (stage.thins_input()) mark_thinned(inputs);
  Node& node = add(stage, runtime, std::move(inputs));
  node.rewriting_ = rewriting;
  node.is_distributed_ = plan_->sharing().has_value();
  const bool is_hint = stage.role() == Stage::Role::kHint;
  node.label_ = is_hint ? node.input().label_ : label_of(stage, node.number_);
  node.counters_ = is_hint ? node.input().counters_ : std::make_shared<Counters>();
  if (stage.randomness()) {
    const auto [seeds, epoch] = draws.front();
    draws = draws.subspan(1);
    node.fixed_keys_ = {mix(seeds.automatic, stage.random_depth()), seeds.named};
    node.keys_ = {mix(mix(node.fixed_keys_.automatic, path), epoch), mix(seeds.named, epoch)};
  }
  return node;
}

void NodeTree::mark_thinned(std::span<Node* const> nodes) {
  for (Node* node : nodes) {
    if (!std::exchange(node->is_thinned_, true)) mark_thinned(node->inputs_);
  }
}

Node& NodeTree::copy(const Node& model, Runtime& runtime) {
  std::vector<Node*> inputs;
  inputs.reserve(model.inputs_.size());
  for (const Node* input : model.inputs_) inputs.push_back(&copy(*input, runtime));
  Node& node = add(*model.stage_, runtime, std::move(inputs));
  node.rewriting_ = model.rewriting_;
  node.is_distributed_ = model.is_distributed_;
  node.is_thinned_ = model.is_thinned_;
  node.label_ = model.label_;
  node.counters_ = model.counters_;
  node.keys_ = model.keys_;
  node.fixed_keys_ = model.fixed_keys_;
  return node;
}

void NodeTree::on_stop() {
  for (const Node& node : nodes_) {
    if (node.state_) node.state_->on_stop();
  }
}

}  // namespace feedline
