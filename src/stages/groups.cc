// The first half of group_by_window. A flat_map follows it.

#include <unordered_map>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/node_form.h"
#include "stages/stacked.h"
#include "stages/tracing.h"

namespace feedline::stages {
namespace {

// Its parts are Held elements, which open with their key and perhaps their window's size.
class GroupForm final : public PartsForm {
 public:
  using PartsForm::PartsForm;

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override {
    const Recipes& rows = Parts::of(recipe);
    const size_t width = node().stage().input().spec().size();
    out[0].assign(Held::of(rows[0]).values(workspace, width)[0]);
    stack_held(workspace, rows, 1, width - (out.size() - 1), out.subspan(1));
  }
  std::string origin(const Recipe& recipe) const override {
    const std::string first = Held::of(Parts::of(recipe)[0]).describe();
    return first.empty() ? first : "the group that starts with " + first;
  }
};

Recipes read_group(RecipeReader& in, const Node& node) {
  Recipes rows = in.recipes(node.input());
  if (rows.empty() || !std::ranges::all_of(rows, is_held)) damaged("a group has no held rows");
  return rows;
}

class GroupCursor final : public Cursor {
 public:
  GroupCursor(Node& node, const Context& context, std::optional<int64_t> size)
      : node_(node),
        form_(node.state<GroupForm>()),
        input_(open_forced(node, context)),
        size_(size) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    const size_t full = out.size() + limit;
    Flow flow = Flow::kMore;
    for (size_t seen = 0; flow == Flow::kMore && out.size() < full; seen += pulled_.size() + 1) {
      if (seen >= kMaxPull) return flow;
      pulled_.clear();
      flow = input_->pull(pulled_, full - out.size());
      for (Recipe& recipe : pulled_) add(std::move(recipe), out);
    }
    if (flow != Flow::kEnd) return flow;
    if (last_keys_.empty()) {
      for (const auto& [key, rows] : groups_) last_keys_.push_back(key);
      std::ranges::sort(last_keys_, std::greater());
    }
    for (; !last_keys_.empty() && out.size() < full; last_keys_.pop_back()) {
      out.push_back(form_.make(std::move(groups_.extract(last_keys_.back()).mapped())));
    }
    return groups_.empty() ? Flow::kEnd : Flow::kMore;
  }

  // An element that fails has no key, so its error comes at once.
  void add(Recipe recipe, Recipes& out) {
    const Held& held = Held::of(recipe);
    if (held.outcome().error) {
      out.push_back(hold(held.outcome()));
      return;
    }
    const Element& values = held.outcome().values;
    const int64_t size = size_ ? *size_ : *values[1].data<int64_t>();
    try {
      at_least(1, size, "the window size");
    } catch (const Error&) {
      out.push_back(hold({{}, capture_error(node_.label(), held.describe())}));
      return;
    }
    const auto group = groups_.try_emplace(*values[0].data<int64_t>()).first;
    group->second.push_back(std::move(recipe));
    if (std::ssize(group->second) < size) return;
    out.push_back(form_.make(std::move(group->second)));
    groups_.erase(group);
  }

  void save_state(RecipeWriter& out) const override {
    out.count(groups_.size());
    for (const auto& [key, rows] : groups_) {
      out.integer(key);
      out.recipes(rows);
    }
    input_->save(out);
  }
  void restore_state(RecipeReader& in) override {
    for (size_t left = in.length(); left > 0; --left) {
      const int64_t key = in.integer();
      groups_[key] = read_group(in, node_);
      if (size_ && std::ssize(groups_[key]) >= *size_) damaged("an unfinished group is too full");
    }
    input_->restore(in);
  }

  Node& node_;
  const GroupForm& form_;
  CursorPtr input_;
  std::optional<int64_t> size_;
  Recipes pulled_;
  std::unordered_map<int64_t, Recipes> groups_;
  std::vector<int64_t> last_keys_;  // Of the groups left at the end, which come least key first.
};

class GroupStage final : public Stage {
 public:
  // With no `size`, it is each element's second component.
  GroupStage(StagePtr keyed, std::optional<Count> size)
      : Stage("group_by_window", Role::kBarrier, {std::move(keyed)}), size_(std::move(size)) {
    const TensorSpec number{DType::kInt64, Shape()};
    const int64_t numbers = size_ ? 1 : 2;
    if (std::ssize(spec_) < numbers || spec_[0] != number || spec_[numbers - 1] != number) {
      damaged("the elements of a group have no key");
    }
    if (size_) use_scope(size_->scope());
    const std::optional<int64_t> most = size_ ? size_->constant() : std::nullopt;
    if (most) at_least(1, *most, "window_size");
    spec_ = stacked_spec({spec_.begin() + numbers, spec_.end()}, {1, most.value_or(INT64_MAX)});
    spec_.insert(spec_.begin(), number);
    if (cardinality_ != kInfiniteCardinality) cardinality_ = kUnknownCardinality;
    traits_.settle();
    traits_.owes_work = true;
  }

  std::string arguments() const override { return size_ ? size_->to_string() : ""; }
  bool drops_elements() const override { return true; }

  CursorPtr open(Node& node, const Context& context) const override {
    std::optional<int64_t> size;
    if (size_) size = at_least(1, size_->get(context), "window_size");
    return std::make_unique<GroupCursor>(node, context, size);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    Recipes rows = read_group(in, node);
    require_stored_rows(node, std::ssize(rows));
    return node.state<GroupForm>().make(std::move(rows));
  }

  void write(PlanWriter& out) const override {
    out.flag(size_.has_value());
    if (size_) size_->write(out);
  }

 private:
  std::optional<Count> size_;
};

StagePtr group_keyed(StagePtr keyed, const std::optional<Count>& size) {
  return make_stage<GroupStage>("group_by_window", std::move(keyed), size);
}

const bool kGroupStageRegistered = register_stage("group_by_window", [](PlanReader& in) {
  return group_keyed(in.input(), in.flag() ? std::optional(Count::read(in)) : std::nullopt);
});

// Puts the integer that `function` makes of the first `read` components among them, at `place`.
StagePtr with_number(StagePtr input, const TracedFunction& function, size_t read, size_t place,
                     std::string_view what) {
  const ElementSpec given = function.graph->spec_of(function.graph->outputs);
  if (given.size() != 1 || !is_integer(given[0].dtype) || given[0].shape.rank() > 0) {
    fail(Code::kWrongType, "group_by_window: {} must give one integer scalar, got {}", what,
         describe(given));
  }
  const ElementSpec& spec = input->spec();
  auto graph = std::make_shared<Graph>(*function.graph);
  for (size_t i = read; i < spec.size(); ++i) {
    const ValueId passed = graph->add_value({.spec = spec[i]});
    graph->inputs.insert(graph->inputs.begin() + static_cast<ptrdiff_t>(i), passed);
  }
  const ValueId number = graph->outputs[0];
  graph->outputs.assign(graph->inputs.begin(), graph->inputs.begin() + std::ssize(spec));
  graph->outputs.insert(graph->outputs.begin() + static_cast<ptrdiff_t>(place), number);
  StagePtr numbered = map(std::move(input), {std::move(graph), function.captures}, {});
  if (given[0] == TensorSpec{DType::kInt64, Shape()}) return numbered;

  const TracedFunction to_int64 =
      trace_function("to_int64", numbered->spec(), [&](std::vector<Value> values) {
        Value& value = values[place];
        value = apply_op("ensure_shape", {&value, 1}, {{"shape", std::vector<int64_t>()}})[0];
        value = apply_op("cast", {&value, 1}, {{"dtype", DType::kInt64}})[0];
        return values;
      });
  return map(std::move(numbered), to_int64, {});
}

StagePtr with_key(StagePtr input, const TracedFunction& key) {
  const size_t width = input->spec().size();
  return with_number(std::move(input), key, width, 0, "key_func");
}

}  // namespace

StagePtr groups(StagePtr input, const TracedFunction& key, const Count& size) {
  return group_keyed(boxed(with_key(std::move(input), key)), size);
}

StagePtr groups(StagePtr input, const TracedFunction& key, const TracedFunction& size) {
  StagePtr sized = with_number(with_key(std::move(input), key), size, 1, 1, "window_size_func");
  return group_keyed(boxed(std::move(sized)), std::nullopt);
}

}  // namespace feedline::stages
