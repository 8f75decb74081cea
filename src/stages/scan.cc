#include "base/host_lock.h"
#include "base/shapes.h"
#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/store_key.h"
#include "plan/workspace.h"
#include "stages/barrier.h"
#include "stages/mapping.h"
#include "stages/node_form.h"
#include "stages/outer.h"
#include "stages/running.h"

namespace feedline::stages {
namespace {

// What the steps of one job read. It belongs to that job's thread.
struct ScanInputs final : Payload {
  // Empty while it is the initial state of an inner dataset, which ends each input.
  Element state;
  Recipes elements;  // Held.
};

// A recipe gives the arguments of one step. With the function owed to it, it is that step.
class ScanForm final : public NodeForm {
 public:
  ScanForm(Node& node, const Mapping& mapping, size_t width)
      : NodeForm(node), mapper(node, mapping), state_width(width) {}

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override {
    const auto& inputs = static_cast<const ScanInputs&>(*recipe.payload);
    const std::span<const Tensor> element =
        Held::of(inputs.elements[recipe.position])
            .values(workspace, node().stage().input().spec().size());
    const auto state = inputs.state.empty() ? element.last(state_width) : std::span(inputs.state);
    for (size_t i = 0; i < out.size(); ++i) {
      out[i].assign(i < state_width ? state[i] : element[i - state_width]);
    }
  }

  std::string origin(const Recipe& recipe) const override {
    const auto& inputs = static_cast<const ScanInputs&>(*recipe.payload);
    return Held::of(inputs.elements[recipe.position]).describe();
  }

  Mapper mapper;
  const size_t state_width;
  bool is_quick = false;  // Whether the last job was.
};

// Takes steps until they are done, or slow or large enough that their results should move on.
class ScanJob final : public Job {
 public:
  ScanJob(Lane lane, const ScanForm& form, Ref<ScanInputs> arguments, Recipes steps)
      : Job(lane, form.node()),
        inputs(std::move(arguments)),
        steps_(std::move(steps)),
        state_width_(static_cast<ptrdiff_t>(form.state_width)),
        brief_(form.is_quick) {}

  bool is_brief() const override { return brief_; }
  bool was_quick() const { return !results.empty() && time_ < 4 * kTimeSlice; }

  Ref<ScanInputs> inputs;
  Recipes results;
  size_t bytes = 0;

 private:
  static constexpr std::chrono::microseconds kTimeSlice{500};
  static constexpr size_t kByteLimit = size_t{1} << 20;

  void run(Workspace& workspace) override {
    std::vector<Slot> scratch(state_width_ + node().stage().spec().size());
    const Clock::time_point start = host_lock::work_clock();
    const Nanos waited_before = host_lock::total_wait();
    for (const Recipe& step : steps_) {
      // Having waited for the host's lock, it keeps it for as long again.
      const Nanos allowed = kTimeSlice + (host_lock::total_wait() - waited_before);
      if (!is_wanted() || time_ > allowed || bytes > kByteLimit) break;
      Outcome outcome = workspace.try_compute(step, scratch, node().label());
      if (!outcome.error) {
        const auto output = outcome.values.begin() + state_width_;
        inputs->state.assign(std::move_iterator(outcome.values.begin()),
                             std::move_iterator(output));
        outcome.values.erase(outcome.values.begin(), output);
      }
      bytes += memory_size(outcome.values);
      results.push_back(hold(std::move(outcome)));
      time_ = host_lock::work_clock() - start;
    }
  }

  Recipes steps_;
  ptrdiff_t state_width_;
  bool brief_;
  Nanos time_{0};
};

// A job works on copies, so what is saved while it runs is the state from before it.
class ScanCursor final : public Cursor {
 public:
  ScanCursor(ScanForm& form, const Context& context, Element state)
      : form_(form),
        runtime_(form.node().runtime()),
        context_(context),
        input_(open_forced(form.node(), context)),
        state_(std::move(state)) {}
  ScanCursor(const ScanCursor&) = delete;
  ScanCursor& operator=(const ScanCursor&) = delete;
  ~ScanCursor() override {
    if (job_) job_->abandon();
  }

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (job_ && job_->is_done()) collect(*std::exchange(job_, nullptr));
    if (job_) return Flow::kWait;
    if (!ready_.empty()) {
      runtime_.count_loaded(bytes_each_ * std::min(limit, ready_.size()));
      ready_.pop_into(out, limit);
      return Flow::kMore;
    }
    if (pending_.empty()) {
      size_t bytes = 0;
      const Flow flow = runtime_.pull_into_buffer(*input_, pending_, limit, bytes);
      if (pending_.empty()) return flow;
    }
    start(std::min(limit, pending_.size()));
    return Flow::kWait;
  }

  void start(size_t count) {
    auto inputs = make_ref<ScanInputs>();
    inputs->state = state_;
    inputs->elements.assign(pending_.begin(), pending_.begin() + static_cast<ptrdiff_t>(count));
    Recipes steps(count);
    for (int64_t i = 0; Recipe & step : steps) {
      step = {.form = &form_, .position = i++, .payload = inputs};
    }
    form_.mapper.apply(steps, context_, position_);
    job_ = std::make_shared<ScanJob>(lane(), form_, std::move(inputs), std::move(steps));
    runtime_.executor().submit(job_);
  }

  Lane lane() const {
    const Mapping& mapping = form_.mapper.mapping();
    if (mapping.calls_user_code()) return Lane::kOrdered;
    const bool may_block = mapping.function()->has_op_with(Op::kIo) || runtime_.is_restoring();
    return may_block ? Lane::kUser : Lane::kCompute;
  }

  void collect(ScanJob& job) {
    const int64_t count = std::ssize(job.results);
    form_.is_quick = job.was_quick();
    state_ = job.inputs->state;
    position_ += count;
    pending_.erase(pending_.begin(), pending_.begin() + count);
    bytes_each_ = job.bytes / std::max<size_t>(count, 1);
    ready_.tail() = std::move(job.results);
  }

  void save_state(RecipeWriter& out) const override {
    out.count(position_);
    out.values(state_);
    ready_.save(out);
    out.recipes(pending_);
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    position_ = in.index(INT64_MAX / 2);
    Element state = in.values();
    if (!state.empty() || !state_.empty()) {
      const Graph& step = *form_.mapper.mapping().function();
      ElementSpec spec = step.spec_of(step.inputs);
      spec.resize(form_.state_width);
      require_matches(spec, state);
    }
    state_ = std::move(state);
    ready_.restore(in, form_.node());
    pending_ = in.recipes(form_.node().input());
    if (!std::ranges::all_of(pending_, is_held)) damaged("an input of scan is not held");
    input_->restore(in);
  }

  ScanForm& form_;
  Runtime& runtime_;
  Context context_;
  CursorPtr input_;
  Element state_;
  int64_t position_ = 0;
  Recipes pending_;
  std::shared_ptr<ScanJob> job_;
  RecipeQueue ready_;
  size_t bytes_each_ = 0;
};

class ScanStage final : public Stage, public HoldsArrays {
 public:
  // With no `initial` state, each element ends with it.
  ScanStage(StagePtr source, GraphPtr step, size_t width, Element initial)
      : Stage("scan", Role::kBarrier, {std::move(source)}),
        mapping_(std::move(step), 0),
        width_(width),
        initial_(std::move(initial)) {
    check_step();
    spec_ = function().spec_of(function().outputs);
    spec_.erase(spec_.begin(), spec_.begin() + static_cast<ptrdiff_t>(width_));
    make_random(*mapping_.function());
    traits_.settle();
    if (mapping_.calls_user_code()) {
      traits_.has_user_code = traits_.has_ordered_code = true;
      traits_.lookahead = traits_.prefetch = 0;
    }
  }

  uint64_t content_hash() const override {
    uint64_t hash = mapping_.hash();
    for (const Tensor& part : initial_) hash = mix(hash, hash_tensor(part));
    return hash;
  }
  Element arrays() const override { return initial_; }
  std::string arguments() const override { return mapping_.calls_user_code() ? "in order" : ""; }
  std::string function_name() const override { return function().name; }
  std::vector<UserCodePtr> user_code() const override { return function().user_code(); }
  std::string notes(Rewriting rewriting) const override {
    if (mapping_.calls_user_code()) return "";
    return "native: " + list_ops({&mapping_.function(), 1}, rewriting);
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<ScanCursor>(node.state<ScanForm>(mapping_, width_), context, initial_);
  }

  void write(PlanWriter& out) const override {
    out.function(function());
    out.count(width_);
    out.count(initial_.size());
    for (const Tensor& part : initial_) out.tensor(part);
  }

 private:
  const Graph& function() const { return *mapping_.function(); }

  void check_step() const {
    const size_t carried = initial_.empty() ? width_ : 0;
    const ElementSpec given = function().spec_of(function().outputs);
    if (initial_.size() + carried != width_ || spec_.size() < carried ||
        std::min(given.size(), function().inputs.size()) < width_) {
      invalid("the function must take and give a state of {} components", width_);
    }
    const auto element_end = spec_.end() - static_cast<ptrdiff_t>(carried);
    const ElementSpec first = carried ? ElementSpec(element_end, spec_.end()) : spec_of(initial_);
    ElementSpec taken = function().spec_of(function().inputs);
    taken.resize(width_);
    for (size_t i = 0; i < width_; ++i) {
      for (const TensorSpec& state : {first[i], given[i]}) {
        if (state.dtype != taken[i].dtype ||
            common_shape(state.shape, taken[i].shape) != taken[i].shape) {
          fail(Code::kWrongType, "component {} of the state is {}, and cannot become {}", i,
               taken[i], state);
        }
      }
    }
    taken.insert(taken.end(), spec_.begin(), element_end);
    require_takes(function(), taken);
  }

  Mapping mapping_;
  size_t width_;
  Element initial_;
};

const bool kScanStageRegistered = register_stage("scan", [](PlanReader& in) {
  GraphPtr step = in.function();
  const size_t width = in.index(INT32_MAX);
  Element initial(in.length());
  for (Tensor& part : initial) part = in.tensor();
  return make_stage<ScanStage>("scan", in.input(), std::move(step), width, std::move(initial));
});

}  // namespace

StagePtr scan(StagePtr input, std::span<const Value> initial_state, const TracedFunction& step) {
  std::vector<Value> captures = step.captures;
  Element initial;
  if (any_symbolic(initial_state)) {
    captures.insert(captures.end(), initial_state.begin(), initial_state.end());
  } else {
    for (const Value& part : initial_state) initial.push_back(part.tensor());
  }
  return make_stage<ScanStage>("scan", with_captures(std::move(input), captures), step.graph,
                               initial_state.size(), std::move(initial));
}

}  // namespace feedline::stages
