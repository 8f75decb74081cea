#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/wire.h"
#include "plan/counters.h"
#include "plan/runtime.h"
#include "plan/stage.h"

namespace feedline {

// What a stage keeps for a whole run, across the cursors that it opens: its forms, for one.
class NodeState {
 public:
  virtual ~NodeState() = default;

  // Called when the run has closed or paused, and its jobs are over. It may wait briefly.
  virtual void on_stop() {}
};

// One use of a stage in one run. A stage that a plan uses twice has two nodes.
// The const methods are thread-safe, and the others are for cursors.
class Node {
 public:
  const Stage& stage() const { return *stage_; }
  Runtime& runtime() const { return *runtime_; }
  Node& input(size_t i = 0) const { return *inputs_[i]; }
  const std::vector<Node*>& inputs() const { return inputs_; }
  Counters& counters() const { return *counters_; }

  // Sources come first, and hints have no number.
  int number() const { return number_; }
  // "map#1(scale)".
  const std::string& label() const { return label_; }

  Rewriting rewriting() const { return rewriting_; }
  // Whether the run is one of several replicas.
  bool is_distributed() const { return is_distributed_; }

  // Whether a later stage thins_input().
  bool is_thinned() const { return is_thinned_; }

  // Whether it calls user code that no other process may.
  bool has_local_code() const { return has_local_code_; }

  // Whether its elements may become those of `later` as they are, or `later` is this node. If so,
  // they are instances of that one's spec.
  bool reaches(const Node& later) const;
  // For a node whose stage uses `scope`: the node whose elements are the bindings.
  const Node& source_of_bindings(const Scope& scope) const;

  // Of a random stage: keys for this epoch and this place in the plan, and keys for all.
  const DrawKeys& keys() const { return keys_; }
  const DrawKeys& fixed_keys() const { return fixed_keys_; }

  // If the stage throws, as for a bad argument from an outer element, the cursor gives that error.
  CursorPtr open(const Context& context);
  void gather(const Context& context, std::span<const int64_t> positions, Recipes& out);

  // Made from the node and `args` on first use. A stage has one type of state.
  template <class State, class... Args>
  State& state(Args&&... args) {
    if (!state_) state_ = std::make_unique<State>(*this, std::forward<Args>(args)...);
    return static_cast<State&>(*state_);
  }

 private:
  friend class NodeTree;

  const Stage* stage_ = nullptr;
  Runtime* runtime_ = nullptr;
  std::vector<Node*> inputs_;
  const Node* consumer_ = nullptr;
  std::shared_ptr<Counters> counters_;
  int number_ = -1;
  Rewriting rewriting_ = Rewriting::kOff;
  bool is_distributed_ = false;
  bool is_thinned_ = false;
  bool reaches_consumer_ = false;
  bool has_local_code_ = false;
  std::string label_;
  DrawKeys keys_;
  DrawKeys fixed_keys_;
  std::unique_ptr<NodeState> state_;
};

// What fixes the draws of one random node in one run.
struct NodeDraws {
  DrawKeys seeds;
  int64_t epoch = 0;

  friend bool operator==(const NodeDraws&, const NodeDraws&) = default;
};

// Which epoch a new run is.
struct EpochChoice {
  std::optional<int64_t> named{};
  // With no named epoch: whether the counters move on, or the run only looks at the next epoch.
  bool advance = true;
};

// The draws of a plan's random nodes, in the order of their numbers.
std::vector<NodeDraws> choose_draws(const Stage& root, const EpochChoice& choice);

class NodeTree {
 public:
  NodeTree(StagePtr root, Runtime& runtime, std::span<const NodeDraws> draws);
  // The nodes of another run from `model` up, with the same labels, keys and counters.
  NodeTree(StagePtr root, Runtime& runtime, const Node& model);
  // The nodes of a run in another process, which gave write().
  NodeTree(StagePtr root, Runtime& runtime, Reader& in);

  void write(Writer& out) const;

  const StagePtr& plan() const { return plan_; }
  Node& root() { return nodes_.back(); }
  const Node& root() const { return nodes_.back(); }
  const std::vector<Node*>& numbered() const { return numbered_; }

  void on_stop();

 private:
  Node& add(const Stage& stage, Runtime& runtime, std::vector<Node*> inputs);
  Node& build(const Stage& stage, Runtime& runtime, uint64_t path, Rewriting rewriting,
              std::span<const NodeDraws>& draws);
  static void mark_thinned(std::span<Node* const> nodes);
  Node& copy(const Node& model, Runtime& runtime);
  Node& read(const Stage& stage, Runtime& runtime, Reader& in);

  StagePtr plan_;
  std::deque<Node> nodes_;
  std::vector<Node*> numbered_;
};

// Calls `visit` on each use of a stage, in the order of their numbers, hints included.
template <class Visit>
void for_each_stage(const Stage& root, const Visit& visit) {
  for (const StagePtr& input : root.inputs()) for_each_stage(*input, visit);
  visit(root);
}

// "map#1(scale)".
std::string label_of(const Stage& stage, int number);

}  // namespace feedline
