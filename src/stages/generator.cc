#include <cstring>

#include "base/coarse_clock.h"
#include "base/host_lock.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/generator_pass.h"
#include "stages/node_form.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// Consecutive small elements, which share their allocations. One that is kept keeps all the others
// alive, so there are few of them.
struct Yields final : Payload {
  static constexpr size_t kMostBytes = size_t{8} << 10;
  static constexpr size_t kMostRows = 32;
  static constexpr size_t kFewestRows = 4;

  // Zero if each element is better off alone.
  static size_t capacity_for(const ElementSpec& spec) {
    const bool has_columns = std::ranges::all_of(spec, [](const TensorSpec& component) {
      return component.dtype != DType::kString && component.shape.is_static() &&
             component.shape.rank() < Shape::kMaxRank;
    });
    const size_t size = has_columns ? static_byte_size(spec) : 0;
    return size == 0 || size > kMostBytes / kFewestRows ? 0
                                                        : std::min(kMostBytes / size, kMostRows);
  }

  Yields(Ref<GeneratorPass> source, int64_t position, const ElementSpec& spec, int64_t rows)
      : pass(std::move(source)), first(position), end(position + rows) {
    columns.reserve(spec.size());
    for (const TensorSpec& component : spec) {
      columns.emplace_back(component.dtype, component.shape.with_inserted(0, rows));
    }
  }

  Ref<Payload> without_values() override { return pass; }

  // Null for the payload of an origin, which is the pass itself.
  static const Yields* of(const Recipe& recipe) {
    const Payload& payload = *recipe.payload;
    return typeid(payload) == typeid(Yields) ? static_cast<const Yields*>(&payload) : nullptr;
  }

  const Ref<GeneratorPass> pass;
  const int64_t first;
  const int64_t end;
  Element columns;
};

// Takes up to `count` elements. It stops sooner if they are slow or large, so they can move on.
class Produce final : public Job {
 public:
  Produce(Node& node, const Form& form, Ref<GeneratorPass> pass, int64_t first, size_t count)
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
    constexpr auto kTimeSlice = std::chrono::microseconds(1500);
    constexpr size_t kByteLimit = size_t{2} << 20;
    constexpr size_t kElementsPerReading = 8;
    const Counters::Busy busy(node().counters());
    const Clock::time_point start = host_lock::work_clock();
    const Nanos waited_before = host_lock::total_wait();
    Nanos time{0};
    Nanos tick = coarse_time();
    // Having waited for the host's lock, it keeps it for as long again.
    while (recipes.size() < count_ && bytes < kByteLimit && !reached_end && is_wanted() &&
           time < kTimeSlice + (host_lock::total_wait() - waited_before)) {
      capacity_ > 0 ? take_row(workspace) : take_alone(workspace);
      // The fine clock is too slow to read for each element. A stall shows on the coarse one.
      const Nanos tick_before = std::exchange(tick, coarse_time());
      if (tick != tick_before || recipes.size() % kElementsPerReading == 0) {
        time = host_lock::work_clock() - start;
      }
    }
    open_ = {};
    node().counters().nanos.add(host_lock::work_clock() - start);
    node().counters().bytes.add(static_cast<int64_t>(bytes));
  }

  int64_t position() const { return first_ + std::ssize(recipes); }

  void take_alone(Workspace& workspace) {
    std::optional<Outcome> outcome = pass_->next(workspace);
    reached_end = !outcome;
    if (reached_end) return;
    bytes += memory_size(outcome->values);
    Recipe origin{.form = &form_, .position = position(), .payload = pass_};
    if (outcome->error) origin = {};  // It may have ended the generator: see has_failed().
    recipes.push_back(held_recipe(make_ref<Held>(*std::move(outcome), std::move(origin))));
  }

  void take_row(Workspace& workspace) {
    if (!open_ || position() == open_->end) {
      // Blocks start small, since a slow generator leaves the last one unfilled.
      const auto rows =
          static_cast<int64_t>(std::min({capacity_, recipes.size() + 1, count_ - recipes.size()}));
      open_ = make_ref<Yields>(pass_, position(), node().stage().spec(), rows);
    }
    std::optional<Outcome> outcome =
        pass_->next_row(workspace, open_->columns, position() - open_->first);
    reached_end = !outcome;
    if (reached_end) return;
    bytes += row_bytes_;
    recipes.push_back(outcome->error
                          ? hold(*std::move(outcome))
                          : Recipe{.form = &form_, .position = position(), .payload = open_});
  }

  const Form& form_;
  Ref<GeneratorPass> pass_;
  int64_t first_;
  size_t count_;
  size_t capacity_ = node().is_thinned() ? 0 : Yields::capacity_for(node().stage().spec());
  size_t row_bytes_ = capacity_ > 0 ? static_byte_size(node().stage().spec()) : 0;
  Ref<Yields> open_;
};

class Replay final : public Job {
 public:
  Replay(Node& node, Ref<GeneratorPass> pass)
      : Job(Lane::kOrdered, node, pass->strand()), pass_(std::move(pass)) {}

 private:
  void run(Workspace& workspace) override {
    const Counters::Busy busy(node().counters());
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

  Ref<GeneratorPass> pass_;
};

class Close final : public Job {
 public:
  Close(Node& node, Ref<GeneratorPass> pass)
      : Job(Lane::kOrdered, node, pass->strand()), pass_(std::move(pass)) {}

 private:
  void run(Workspace& /*workspace*/) override { pass_->close(); }

  Ref<GeneratorPass> pass_;
};

GeneratorPass& pass_of(const Recipe& recipe) {
  const Yields* yields = Yields::of(recipe);
  return yields ? *yields->pass : static_cast<GeneratorPass&>(*recipe.payload);
}

class YieldedEvaluator final : public Evaluator {
 public:
  explicit YieldedEvaluator(const Node& node) : node_(node) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    const Yields* yields = Yields::of(recipe);
    if (!yields) {
      take_replayed(recipe, out);
      return;
    }
    for (size_t i = 0; i < out.size(); ++i) {
      const Shape& shape = node_.stage().spec()[i].shape;
      const int64_t size = shape.num_elements();
      out[i].assign(yields->columns[i], shape, size, (recipe.position - yields->first) * size);
    }
  }

  bool compute_rows(std::span<const Recipe> recipes, std::span<Tensor> batch,
                    int64_t first) override {
    if (!std::ranges::all_of(recipes, Yields::of)) return false;
    const ElementSpec& spec = node_.stage().spec();
    for (size_t i = 0; i < batch.size(); ++i) {
      if (batch[i].shape().without(0) != spec[i].shape) return false;
    }
    for (size_t i = 0; i < batch.size(); ++i) {
      const size_t size = spec[i].shape.num_elements() * size_of(spec[i].dtype);
      std::byte* to = batch[i].mutable_data() + (first * size);
      for (const Recipe& recipe : recipes) {
        const auto& yields = static_cast<const Yields&>(*recipe.payload);
        std::memcpy(to, yields.columns[i].data() + ((recipe.position - yields.first) * size), size);
        to += size;
      }
    }
    return true;
  }

 private:
  void take_replayed(const Recipe& recipe, std::span<Slot> out) const {
    const std::optional<Outcome>& outcome = pass_of(recipe).wanted.at(recipe.position);
    if (!outcome) {
      fail(Code::kDataLoss, "{} now ends before its element {}, which the state needs",
           node_.label(), recipe.position);
    }
    if (outcome->error) std::rethrow_exception(outcome->error);
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(outcome->values[i]);
  }

  const Node& node_;
};

// A recipe has a row of Yields, or else is an origin, which computes nothing until it is restored.
class YieldedForm final : public NodeForm {
 public:
  YieldedForm(Node& node, const Generator& generator) : NodeForm(node), generator_(generator) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& /*workspace*/) const override {
    return std::make_unique<YieldedEvaluator>(node());
  }
  size_t width_if_local() const override { return node().stage().spec().size(); }

  void write(const Recipe& recipe, RecipeWriter& out) const override {
    NodeForm::write(recipe, out);
    pass_of(recipe).write(out);
  }

  Ref<GeneratorPass> new_pass(const Context& context) const {
    Recipes arguments;
    if (!node().inputs().empty())
      node().input().gather(context, std::array<int64_t, 1>{}, arguments);
    return make_ref<GeneratorPass>(node(), generator_, arguments.empty() ? Recipe() : arguments[0],
                                   mix(node().keys().automatic, context.pass), context.strand);
  }

  Ref<GeneratorPass> read_pass(RecipeReader& in) const {
    return in.shared<GeneratorPass>(&node(), [&] {
      const uint64_t key = in.word();
      const auto strand = static_cast<int>(in.index(Context::kMaxStrands));
      auto pass = make_ref<GeneratorPass>(
          node(), generator_, node().inputs().empty() ? Recipe() : in.recipe(node().input()), key,
          strand);
      node().runtime().before_start(std::make_shared<Replay>(node(), pass));
      return pass;
    });
  }

 private:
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
    passed_on_ = in.index(INT64_MAX / 2);
    if (passed_on_ == 0) return;
    pass_ = form_.read_pass(in);
    pass_->continues_at = passed_on_;
    started_ = true;
  }

  const YieldedForm& form_;
  Node& node_;
  Ref<GeneratorPass> pass_;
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
    Ref<GeneratorPass> pass = form.read_pass(in);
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
