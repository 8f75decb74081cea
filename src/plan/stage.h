#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "plan/cardinality.h"
#include "plan/cursor.h"
#include "plan/sharing.h"

namespace feedline {

class PlanWriter;
class Stage;
using StagePtr = std::shared_ptr<const Stage>;

// What a stage's consumers need to know of it. By default a stage has what its inputs have.
struct Traits {
  static constexpr int64_t kUnlimited = INT64_MAX;

  // Stage::gather() works. Then the cardinality is not unknown.
  bool indexable = false;
  // Its recipes need more than a look-up.
  bool owes_work = false;
  // That work may call user code.
  bool owes_user_code = false;
  // That work may read files.
  bool owes_io = false;
  // It, or a stage above it, calls user code; and calls some in order.
  bool has_user_code = false;
  bool has_ordered_code = false;
  // It, or a stage above it, reads record files.
  bool has_files = false;
  // How many elements may be pulled before they are needed. User code with state limits it.
  int64_t lookahead = kUnlimited;
  // How many elements the user asked to have ready.
  int64_t prefetch = 0;
  // The most calls of user code that the user asked to have running at once.
  int64_t parallel_calls = 0;
  // A second pass gives the same elements. A generator's may not.
  bool repeatable = true;

  // Lets `count` more elements be pulled early, or any number for kAutotune.
  void allow_ahead(int64_t count);
  // For a stage that passes on only what it has computed.
  void settle() { indexable = owes_work = owes_user_code = owes_io = false; }
};

// What a random stage shares with every dataset that is derived from it. Thread-safe.
class Randomness {
 public:
  // With `lacks_seed`, a draw has no seed of its own, and so needs the global one to repeat.
  explicit Randomness(bool lacks_seed) : lacks_seed_(lacks_seed) {
    restore(keys_from_global_seed(), 0);
  }

  bool lacks_seed() const { return lacks_seed_; }
  DrawKeys seeds() const { return {automatic_, named_}; }
  int64_t next_epoch() const { return next_epoch_; }
  int64_t take_epoch() { return next_epoch_++; }
  void restore(const DrawKeys& seeds, int64_t next_epoch);

 private:
  bool lacks_seed_;
  std::atomic<uint64_t> automatic_, named_;
  std::atomic<int64_t> next_epoch_;
};

// A node of a plan. Immutable and thread-safe; whatever a run changes is in its Node and cursors.
class Stage {
 public:
  // Limits on a plan, with a stage counted once for each use.
  static constexpr int kMaxDepth = 512;
  static constexpr int64_t kMaxSize = 100'000;

  enum class Role : uint8_t {
    kSource,    // Makes recipes.
    kOrder,     // Passes on its inputs' recipes, unchanged.
    kDeferred,  // Combines recipes, or adds work to them.
    kBarrier,   // Needs values to go on.
    kHint,      // Changes no element, and has no cursor and no part in a state.
  };

  virtual ~Stage() = default;

  // The method that makes it: "shuffle". Also its name in a stored plan.
  std::string_view kind() const { return kind_; }
  Role role() const { return role_; }
  const std::vector<StagePtr>& inputs() const { return inputs_; }
  const Stage& input(size_t i = 0) const { return *inputs_[i]; }
  const ElementSpec& spec() const { return spec_; }
  int64_t cardinality() const { return cardinality_; }
  const Traits& traits() const { return traits_; }

  // Set for `distribute`, and for the stages after it.
  const std::optional<Sharing>& sharing() const { return sharing_; }

  // Null unless the stage draws.
  Randomness* randomness() const { return randomness_.get(); }
  // How many random stages the longest path to a source has, this one included.
  int random_depth() const { return random_depth_; }
  // Whether it reads values of a function that encloses it, and so cannot run alone.
  bool is_inner() const { return !free_scopes_.empty(); }

  // The scope of each of its own arguments that has one, and the one that it provides, if any.
  const std::vector<const Scope*>& used_scopes() const { return used_scopes_; }
  const Scope* closed_scope() const { return closed_scope_; }
  // For a stage that opens its input 1 for each element of its input 0: the scope that those bind.
  virtual const Scope* bound_scope() const { return nullptr; }

  // Every argument that affects the elements, as text. With content_hash(), this tells pipelines
  // apart in a state, so it is part of the state format.
  virtual std::string arguments() const { return ""; }
  // Of data or code that is too long for arguments().
  virtual uint64_t content_hash() const { return 0; }
  // The user's name for its function, if it has one.
  virtual std::string function_name() const { return ""; }
  virtual std::vector<UserCodePtr> user_code() const { return {}; }
  // Whether that code is pure, and so may be called in another process.
  bool lends_user_code() const { return role_ == Role::kDeferred; }
  // More for explain() to say.
  virtual std::string notes(Rewriting /*rewriting*/) const { return ""; }
  // Whether it may read any number of inputs and pass on none.
  virtual bool drops_elements() const { return false; }
  // Whether what it passes on may be a small part of each stretch of its input.
  virtual bool thins_input() const { return drops_elements(); }
  // Whether its input always runs as epoch 0, and draws alike wherever the stage is used.
  virtual bool freezes_input() const { return false; }
  // Whether its input runs as the stage's own epoch, and so moves no counter of its own.
  virtual bool counts_epochs() const { return false; }

  // Whether its elements depend on which of its inputs fail.
  virtual bool observes_failures() const { return false; }

  // For a stage whose recipes owe user code or I/O: whether they still may in this run, which a
  // full cache spares them. For the thread that drives the cursors. Once false, it stays so.
  virtual bool may_block(Node& node) const;

  // The default walks an indexable stage through gather().
  virtual CursorPtr open(Node& node, const Context& context) const;

  // For an indexable stage: appends the recipes that a cursor would give at these positions.
  virtual void gather(Node& node, const Context& context, std::span<const int64_t> positions,
                      Recipes& out) const;

  // For a stage that has a Form: the inverse of Form::write().
  // It gives only an instance of spec(), or an error, whatever the bytes are.
  virtual Recipe read_recipe(Node& node, RecipeReader& in) const;
  // The same, for a recipe of a chunk. That may also be work that the stage does for itself, and
  // that gives no element of it.
  virtual Recipe read_work(Node& node, RecipeReader& in) const { return read_recipe(node, in); }

  // Writes what its loader, from register_stage(), reads.
  virtual void write(PlanWriter& /*out*/) const {}

 protected:
  // Starts with the traits of the inputs, and the spec and cardinality of the first.
  Stage(std::string_view kind, Role role, std::vector<StagePtr> inputs);

  static bool an_input_may_block(const Node& node);

  // For constructors.
  void make_random(bool lacks_seed);
  void make_random(const Graph& function);  // If that draws.
  void use_scope(const Scope* scope);       // It may be null.
  void close_scope(const Scope* scope);

  ElementSpec spec_;
  int64_t cardinality_ = kUnknownCardinality;
  Traits traits_;
  std::optional<Sharing> sharing_;

 private:
  void follow(const Sharing& sharing);
  void add_free_scope(const Scope* scope);

  std::string_view kind_;
  Role role_;
  std::vector<StagePtr> inputs_;
  std::unique_ptr<Randomness> randomness_;
  std::vector<const Scope*> free_scopes_;
  std::vector<const Scope*> used_scopes_;
  const Scope* closed_scope_ = nullptr;
  int random_depth_ = 0;
  int depth_ = 1;
  int64_t size_ = 1;
};

// How the functions above `stage` may be rewritten, given that of its own.
inline Rewriting rewriting_above(const Stage& stage, Rewriting own) {
  return stage.observes_failures() ? std::min(own, Rewriting::kKeepingFailures) : own;
}

}  // namespace feedline
