#include <map>

#include "base/host_lock.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/node_form.h"
#include "stages/outer.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// One run of the generator, and the payload of its elements' origins. After a restore, one replay
// serves both the cursor that goes on with it and the earlier elements that buffers still hold.
class Pass final : public Payload {
 public:
  Pass(Node& node, const Generator& generator, Recipe arguments, uint64_t key, int strand)
      : node_(node),
        generator_(generator),
        arguments_(std::move(arguments)),
        key_(key),
        strand_(strand) {}

  int strand() const { return strand_; }

  // These two are for the strand's thread. next() gives nothing at the end.
  std::optional<Outcome> next(Workspace& workspace) {
    if (shortfall_) return Outcome{{}, std::exchange(shortfall_, nullptr)};
    if (ended_) return std::nullopt;
    const Counters::Busy busy(node_.counters());
    const int64_t index = produced_++;
    const EagerDrawScope draws({key_, node_.keys().named}, mix(key_, index));
    try {
      if (!live_) start(workspace);
      if (std::optional<Element> values = live_->next()) {
        require_matches(node_.stage().spec(), *values);
        return Outcome{*std::move(values)};
      }
    } catch (...) {
      ended_ = !live_;
      return Outcome{{}, capture_error(node_.label(), text("element {}", index))};
    }
    close();
    return std::nullopt;
  }

  void close() {
    ended_ = true;
    if (const auto live = std::move(live_)) live->close();
  }

  // A replay that ends too soon must not pass for the end of the data, so next() gives an error.
  void fall_short(int64_t given, int64_t given_before) {
    Error error(Code::kDataLoss,
                text("it now ends after {} elements, but gave {} before", given, given_before));
    error.locate(node_.label());
    shortfall_ = std::make_exception_ptr(error);
  }

  void write(RecipeWriter& out) const {
    if (!out.begin_shared(*this)) return;
    out.word(key_);
    out.count(strand_);
    if (arguments_.form) out.recipe(arguments_);
  }

  // Filled in while a state is read, and used by the replay.
  std::map<int64_t, std::optional<Outcome>> wanted;
  std::optional<int64_t> continues_at;

 private:
  void start(Workspace& workspace) {
    std::vector<Slot> slots(arguments_.form ? node_.stage().input().spec().size() : 0);
    if (arguments_.form) workspace.compute(arguments_, slots);
    Element values;
    for (Slot& slot : slots) values.push_back(slot.take());
    live_ = generator_.start(values, key_);
  }

  Node& node_;
  const Generator& generator_;
  Recipe arguments_;  // No form if there are none.
  uint64_t key_;
  int strand_;
  std::unique_ptr<Generator::Pass> live_;
  int64_t produced_ = 0;
  bool ended_ = false;
  std::exception_ptr shortfall_;
};

// Takes up to `count` elements. It stops sooner if they are slow or large, so they can move on.
class Produce final : public Job {
 public:
  Produce(Node& node, const Form& form, Ref<Pass> pass, int64_t first, size_t count)
      : Job(Lane::kOrdered, node, pass->strand()),
        form_(form),
        pass_(std::move(pass)),
        first_(first),
        count_(count) {}

  Recipes recipes;
  size_t bytes = 0;
  bool reached_end = false;

 private:
  void run(Workspace& workspace) override {
    constexpr auto kTimeSlice = std::chrono::microseconds(500);
    constexpr size_t kByteLimit = size_t{1} << 20;
    const Clock::time_point start = host_lock::work_clock();
    const Nanos waited_before = host_lock::total_wait();
    Nanos time{0};
    // Having waited for the host's lock, it keeps it for as long again.
    while (recipes.size() < count_ && bytes < kByteLimit && is_wanted() &&
           time < kTimeSlice + (host_lock::total_wait() - waited_before)) {
      std::optional<Outcome> outcome = pass_->next(workspace);
      reached_end = !outcome;
      if (reached_end) break;
      bytes += memory_size(outcome->values);
      Recipe origin{.form = &form_, .position = first_ + std::ssize(recipes), .payload = pass_};
      if (outcome->error) origin = {};  // It may have ended the generator: see has_failed().
      recipes.push_back(held_recipe(make_ref<Held>(*std::move(outcome), std::move(origin))));
      time = host_lock::work_clock() - start;
    }
    node().counters().nanos.add(time);
    node().counters().bytes.add(static_cast<int64_t>(bytes));
  }

  const Form& form_;
  Ref<Pass> pass_;
  int64_t first_;
  size_t count_;
};

class Replay final : public Job {
 public:
  Replay(Node& node, Ref<Pass> pass)
      : Job(Lane::kOrdered, node, pass->strand()), pass_(std::move(pass)) {}

 private:
  void run(Workspace& workspace) override {
    auto& wanted = pass_->wanted;
    const int64_t end =
        pass_->continues_at.value_or(wanted.empty() ? 0 : wanted.rbegin()->first + 1);
    for (int64_t index = 0; index < end && is_wanted(); ++index) {
      std::optional<Outcome> outcome = pass_->next(workspace);
      if (!outcome) {
        pass_->fall_short(index, end);
        break;
      }
      node().counters().computed.add(1);
      if (const auto entry = wanted.find(index); entry != wanted.end()) entry->second = outcome;
    }
    if (!pass_->continues_at) pass_->close();
  }

  Ref<Pass> pass_;
};

class Close final : public Job {
 public:
  Close(Node& node, Ref<Pass> pass)
      : Job(Lane::kOrdered, node, pass->strand()), pass_(std::move(pass)) {}

 private:
  void run(Workspace& /*workspace*/) override { pass_->close(); }

  Ref<Pass> pass_;
};

// Only origins have this form, so it computes nothing until they are restored.
class YieldedForm final : public NodeForm {
 public:
  YieldedForm(Node& node, const Generator& generator) : NodeForm(node), generator_(generator) {}

  void compute(Workspace& /*workspace*/, const Recipe& recipe, std::span<Slot> out) const override {
    const std::optional<Outcome>& outcome = pass_of(recipe).wanted.at(recipe.position);
    if (!outcome) {
      fail(Code::kDataLoss, "{} now ends before its element {}, which the state needs",
           node().label(), recipe.position);
    }
    if (outcome->error) std::rethrow_exception(outcome->error);
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(outcome->values[i]);
  }

  void write(const Recipe& recipe, RecipeWriter& out) const override {
    NodeForm::write(recipe, out);
    pass_of(recipe).write(out);
  }

  Ref<Pass> new_pass(const Context& context) const {
    Recipes arguments;
    if (!node().inputs().empty())
      node().input().gather(context, std::array<int64_t, 1>{}, arguments);
    return make_ref<Pass>(node(), generator_, arguments.empty() ? Recipe() : arguments[0],
                          mix(node().keys().automatic, context.pass), context.strand);
  }

  Ref<Pass> read_pass(RecipeReader& in) const {
    return in.shared<Pass>([&] {
      const uint64_t key = in.word();
      const auto strand = static_cast<int>(in.index(Context::kMaxStrands));
      auto pass = make_ref<Pass>(node(), generator_,
                                 node().inputs().empty() ? Recipe() : in.recipe(), key, strand);
      node().runtime().before_start(std::make_shared<Replay>(node(), pass));
      return pass;
    });
  }

 private:
  static const Pass& pass_of(const Recipe& recipe) {
    return static_cast<const Pass&>(*recipe.payload);
  }

  const Generator& generator_;
};

class GeneratorCursor final : public Cursor {
 public:
  GeneratorCursor(const YieldedForm& form, const Context& context)
      : form_(form), node_(form.node()), pass_(form.new_pass(context)) {}
  GeneratorCursor(const GeneratorCursor&) = delete;
  GeneratorCursor& operator=(const GeneratorCursor&) = delete;

  // The generator's own clean-up runs on its thread, after whatever it is doing.
  ~GeneratorCursor() override {
    if (job_) job_->abandon();
    if (started_ && !reached_end_) {
      node_.runtime().executor().submit(std::make_shared<Close>(node_, pass_));
    }
  }

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (job_ && job_->is_done()) {
      bytes_each_ = job_->bytes / std::max<size_t>(job_->recipes.size(), 1);
      ready_.tail() = std::move(job_->recipes);
      reached_end_ = job_->reached_end;
      job_.reset();
    }
    const size_t count = std::min(limit, ready_.size());
    ready_.pop_into(out, count);
    passed_on_ += static_cast<int64_t>(count);
    node_.runtime().count_loaded(count * bytes_each_);
    if (reached_end_ && ready_.empty()) return Flow::kEnd;
    if (count == limit) return Flow::kMore;
    if (!job_) {
      started_ = true;
      job_ = std::make_shared<Produce>(node_, form_, pass_, passed_on_, limit - count);
      node_.runtime().executor().submit(job_);
    }
    return Flow::kWait;
  }

  void save_state(RecipeWriter& out) const override {
    out.count(passed_on_);
    if (passed_on_ > 0) pass_->write(out);
  }
  void restore_state(RecipeReader& in) override {
    passed_on_ = in.index();
    if (passed_on_ == 0) return;
    pass_ = form_.read_pass(in);
    pass_->continues_at = passed_on_;
    started_ = true;
  }

  const YieldedForm& form_;
  Node& node_;
  Ref<Pass> pass_;
  std::shared_ptr<Produce> job_;
  RecipeQueue ready_;
  size_t bytes_each_ = 0;
  int64_t passed_on_ = 0;
  bool started_ = false;
  bool reached_end_ = false;
};

class GeneratorStage final : public Stage {
 public:
  // `arguments` is empty, or one indexable dataset of one element.
  GeneratorStage(GeneratorPtr generator, ElementSpec spec, std::vector<StagePtr> arguments)
      : Stage("from_generator", Role::kSource, std::move(arguments)),
        generator_(std::move(generator)) {
    spec_ = std::move(spec);
    cardinality_ = kUnknownCardinality;
    traits_.settle();
    traits_.lookahead = 0;
    traits_.repeatable = false;
    traits_.has_user_code = traits_.has_ordered_code = true;
    make_random(/*lacks_seed=*/false);  // Its code may draw, which nothing here can tell.
  }

  uint64_t content_hash() const override { return hash_bytes(generator_->describe()); }
  std::vector<UserCodePtr> user_code() const override { return {generator_}; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<GeneratorCursor>(node.state<YieldedForm>(*generator_), context);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    const auto& form = node.state<YieldedForm>(*generator_);
    const int64_t index = in.index();
    Ref<Pass> pass = form.read_pass(in);
    pass->wanted[index];
    return {.form = &form, .position = index, .payload = std::move(pass)};
  }

  void write(PlanWriter& out) const override {
    write_user_code(out, out.user_code, generator_);
    out.spec(spec_);
  }

 private:
  GeneratorPtr generator_;
};

const bool kGeneratorStageRegistered =
    register_stage("from_generator", [](PlanReader& in) -> StagePtr {
      GeneratorPtr generator = read_user_code<Generator>(in, in.user_code);
      return std::make_shared<GeneratorStage>(std::move(generator), in.spec(), in.inputs);
    });

}  // namespace

StagePtr from_generator(GeneratorPtr generator, ElementSpec spec,
                        std::span<const Value> arguments) {
  std::vector<StagePtr> inputs;
  if (!arguments.empty()) inputs.push_back(from_tensors(arguments));
  return std::make_shared<GeneratorStage>(std::move(generator), std::move(spec), std::move(inputs));
}

}  // namespace feedline::stages
