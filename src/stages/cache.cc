#include <algorithm>
#include <mutex>

#include "io/source_log.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/cache_store.h"
#include "stages/node_form.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// A cache holds what one set of seeds gives. Loading a state can change the seeds.
uint64_t hash_keys(const Node& node) {
  uint64_t hash = mix(node.keys().automatic, node.keys().named);
  for (const Node* input : node.inputs()) hash = mix(hash, hash_keys(*input));
  return hash;
}

// The contents of one cache stage, whichever kind they are.
template <class Store>
class Contents {
 public:
  // `make()` gives an empty store.
  template <class Make>
  std::shared_ptr<Store> for_seeds(uint64_t seeds, const Make& make) {
    std::shared_ptr<Store> spare = make();
    const std::lock_guard lock(mutex_);
    if (!store_ || seeds != seeds_) store_.swap(spare);
    seeds_ = seeds;
    return store_;
  }

  void replace(const std::shared_ptr<Store>& old, const std::shared_ptr<Store>& fresh) {
    const std::lock_guard lock(mutex_);
    if (store_ == old) store_ = fresh;
  }

 private:
  ForkSafeMutex mutex_;
  uint64_t seeds_ = 0;
  std::shared_ptr<Store> store_;
};

// The payload of a recipe whose entry was empty when the recipe was made.
struct Unfilled final : Payload {
  Ref<CacheEntry> entry;                // In a table, with
  Recipe source;                        // what fills it.
  std::shared_ptr<CachePrefix> prefix;  // Or, after a restore, a prefix that is too short.
};

// Where the files go that filling a cache reads.
SourceLog* cache_log_of(const Node& cache);

// Any other recipe's payload is its full CacheEntry.
class CacheForm : public NodeForm {
 public:
  using NodeForm::NodeForm;

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override {
    Ref<CacheEntry> filled;
    const CacheEntry* entry = full_entry(recipe);
    if (!entry) {
      const SourceLog::Scope logged(cache_log_of(node()));
      filled = fill(workspace, recipe.position, static_cast<const Unfilled&>(*recipe.payload));
      entry = filled.get();
    }
    if (entry->outcome.error) std::rethrow_exception(entry->outcome.error);
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(entry->outcome.values[i]);
  }

 private:
  static const CacheEntry* full_entry(const Recipe& recipe) {
    return dynamic_cast<const CacheEntry*>(recipe.payload.get());
  }

  virtual Ref<CacheEntry> fill(Workspace& workspace, int64_t position,
                               const Unfilled& unfilled) const = 0;
};

class TableForm final : public CacheForm {
 public:
  TableForm(Node& node, Contents<CacheTable>& contents)
      : CacheForm(node),
        table_(contents.for_seeds(hash_keys(node), [] { return std::make_shared<CacheTable>(); })) {
  }

  int64_t count_full() const { return table_->count_full(); }

  void gather(std::span<const int64_t> positions, Recipes& out) const {
    std::vector<Ref<CacheEntry>> entries;
    table_->find(positions, entries);
    Recipes source;
    for (size_t i = 0; i < positions.size(); ++i) {
      if (entries[i]->is_full()) {
        out.push_back({.form = this, .position = positions[i], .payload = std::move(entries[i])});
        continue;
      }
      source.clear();
      node().input().gather(Context(), positions.subspan(i, 1), source);
      auto unfilled = make_ref<Unfilled>();
      unfilled->entry = std::move(entries[i]);
      unfilled->source = std::move(source[0]);
      out.push_back({.form = this, .position = positions[i], .payload = std::move(unfilled)});
    }
  }

 private:
  Ref<CacheEntry> fill(Workspace& workspace, int64_t /*position*/,
                       const Unfilled& unfilled) const override {
    if (!unfilled.entry->is_full()) {
      table_->fill(*unfilled.entry, unfilled.source, node(), workspace);
    }
    return unfilled.entry;
  }

  std::shared_ptr<CacheTable> table_;
};

class PrefixForm final : public CacheForm {
 public:
  PrefixForm(Node& node, Contents<CachePrefix>& contents)
      : CacheForm(node), contents_(contents), seeds_(hash_keys(node)) {}

  // The prefix for a pass that starts now.
  std::shared_ptr<CachePrefix> begin_pass() {
    const auto make = [&] {
      return std::make_shared<CachePrefix>(node().stage().traits().repeatable);
    };
    std::shared_ptr<CachePrefix> prefix = contents_.for_seeds(seeds_, make);
    if (std::shared_ptr<CachePrefix> clean = prefix->without_errors()) {
      contents_.replace(prefix, clean);
      prefix = std::move(clean);
    }
    // The run lets go of a prefix that was replaced, once none of its cursors has it.
    std::erase_if(joined_, [&](const std::shared_ptr<CachePrefix>& old) {
      const bool unused = old.use_count() == 1;
      if (unused) old->remove_reader();
      return unused;
    });
    join(prefix);
    return prefix;
  }

  void join(const std::shared_ptr<CachePrefix>& prefix) {
    if (std::ranges::count(joined_, prefix) > 0) return;
    prefix->add_reader();
    joined_.push_back(prefix);
  }

  void on_stop() override {
    for (const auto& prefix : std::exchange(joined_, {})) prefix->remove_reader();
  }

  Recipe read(RecipeReader& in) {
    auto unfilled = make_ref<Unfilled>();
    unfilled->prefix = begin_pass();
    Recipe origin{.form = this, .position = in.index(), .payload = std::move(unfilled)};
    return held_recipe(make_ref<Held>(std::move(origin), in.restore_token()));
  }

 private:
  Ref<CacheEntry> fill(Workspace& workspace, int64_t position,
                       const Unfilled& unfilled) const override {
    unfilled.prefix->extend(node(), position + 1, position + 1, workspace);
    std::vector<Ref<CacheEntry>> found;
    unfilled.prefix->read(position, 1, found);
    if (!found.empty()) return found[0];
    workspace.checkpoint();
    fail(Code::kDataLoss, "the input of {} now ends before its element {}, which the state needs",
         node().label(), position);
  }

  Contents<CachePrefix>& contents_;
  uint64_t seeds_;
  std::vector<std::shared_ptr<CachePrefix>> joined_;
};

class Extend final : public Job {
 public:
  Extend(Node& node, std::shared_ptr<CachePrefix> prefix, int64_t first, size_t count)
      : Job(Lane::kIo, node),
        prefix_(std::move(prefix)),
        least_(first + 1),
        most_(first + static_cast<int64_t>(count)) {}

  std::exception_ptr error;

 private:
  void run(Workspace& workspace) override {
    const SourceLog::Scope logged(cache_log_of(node()));
    try {
      if (is_wanted()) prefix_->extend(node(), least_, most_, workspace);
    } catch (...) {
      error = capture_error(node().label());
    }
  }

  std::shared_ptr<CachePrefix> prefix_;
  int64_t least_;
  int64_t most_;
};

class PrefixCursor final : public Cursor {
 public:
  explicit PrefixCursor(PrefixForm& form) : form_(form), prefix_(form.begin_pass()) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    form_.join(prefix_);  // The run may have been paused.
    if (job_ && job_->is_done()) {
      if (const std::exception_ptr error = std::exchange(job_, nullptr)->error) {
        out.push_back(hold({{}, error}));
        return Flow::kEnd;
      }
    }
    std::vector<Ref<CacheEntry>> entries;
    const bool ended = prefix_->read(next_, limit, entries);
    for (Ref<CacheEntry>& entry : entries) {
      out.push_back(entry->outcome.error
                        ? hold(entry->outcome)
                        : Recipe{.form = &form_, .position = next_, .payload = std::move(entry)});
      ++next_;
    }
    if (ended) return Flow::kEnd;
    if (entries.size() == limit) return Flow::kMore;
    if (!job_) {
      job_ = std::make_shared<Extend>(form_.node(), prefix_, next_, limit - entries.size());
      form_.node().runtime().executor().submit(job_);
    }
    return Flow::kWait;
  }

  void save_state(RecipeWriter& out) const override { out.count(next_); }
  void restore_state(RecipeReader& in) override { next_ = in.index(INT64_MAX - kMaxPull); }

  PrefixForm& form_;
  std::shared_ptr<CachePrefix> prefix_;
  std::shared_ptr<Extend> job_;
  int64_t next_ = 0;
};

class CacheStage final : public Stage, public KeepsSources {
 public:
  explicit CacheStage(const StagePtr& source) : Stage("cache", role_over(*source), {source}) {
    if (role() == Role::kBarrier) traits_.settle();
  }

  bool freezes_input() const override { return true; }
  // A dataset with ignore_errors may share the cache, and must not find what it would have dropped.
  bool observes_failures() const override { return true; }

  std::shared_ptr<const SourceLog> kept_sources() const override { return sources_; }
  SourceLog* log() const { return sources_.get(); }

  std::string notes(Rewriting /*rewriting*/) const override {
    if (role() == Role::kOrder) return "stores nothing, and gives the same elements on every pass";
    return role() == Role::kDeferred ? "stores each element on first use"
                                     : "stores a growing prefix";
  }

  bool may_block(Node& node) const override {
    const bool is_full = role() == Role::kDeferred && is_finite(cardinality_) &&
                         node.state<TableForm>(table_).count_full() == cardinality_;
    return !is_full && an_input_may_block(node);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    if (traits_.indexable) return Stage::open(node, context);
    if (role() == Role::kBarrier)
      return std::make_unique<PrefixCursor>(node.state<PrefixForm>(prefix_));
    return pass_through(node.input().open(frozen(context)));
  }

  void gather(Node& node, const Context& context, std::span<const int64_t> positions,
              Recipes& out) const override {
    if (role() == Role::kOrder) {
      node.input().gather(frozen(context), positions, out);
    } else {
      node.state<TableForm>(table_).gather(positions, out);
    }
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    if (role() == Role::kOrder) return Stage::read_recipe(node, in);
    if (role() == Role::kBarrier) return node.state<PrefixForm>(prefix_).read(in);
    const int64_t position = in.index(position_bound(cardinality_));
    Recipes one;
    node.state<TableForm>(table_).gather({&position, 1}, one);
    return std::move(one[0]);
  }

 private:
  // Arrays are in memory already, and an inner dataset is another one for each outer element.
  static Role role_over(const Stage& source) {
    const Traits& traits = source.traits();
    if (source.is_inner() || (traits.indexable && !traits.owes_work)) return Role::kOrder;
    return traits.indexable ? Role::kDeferred : Role::kBarrier;
  }

  Context frozen(const Context& context) const {
    return is_inner() ? Context{context.outer->pass, context.outer, context.strand} : Context();
  }

  mutable Contents<CacheTable> table_;
  mutable Contents<CachePrefix> prefix_;
  const std::shared_ptr<SourceLog> sources_ = std::make_shared<SourceLog>();
};

SourceLog* cache_log_of(const Node& cache) {
  return static_cast<const CacheStage&>(cache.stage()).log();
}

const bool kCacheStageRegistered =
    register_stage("cache", [](PlanReader& in) { return cache(in.input()); });

}  // namespace

StagePtr cache(const StagePtr& input) { return make_stage<CacheStage>("cache", input); }

}  // namespace feedline::stages
