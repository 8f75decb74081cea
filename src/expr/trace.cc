#include "expr/trace.h"

#include <algorithm>

#include "expr/op.h"
#include "io/file.h"

namespace feedline {
namespace {

// Recursion over nested graphs stays far from the end of any thread's stack.
constexpr size_t kMaxNesting = 64;

std::vector<std::shared_ptr<Trace>>& open_traces() {
  thread_local std::vector<std::shared_ptr<Trace>> traces;
  return traces;
}

std::vector<Value> run_now(const Op& op, const OpUse& use, size_t num_outputs) {
  std::vector<Slot> slots(use.inputs.size() + num_outputs);
  std::vector<Slot*> table;
  GraphNode node;
  for (Slot& slot : slots) {
    const bool is_input = table.size() < use.inputs.size();
    if (is_input) slot.assign(use.input(table.size()).constant);
    (is_input ? node.inputs : node.outputs).push_back(static_cast<ValueId>(table.size()));
    table.push_back(&slot);
  }
  try {
    op.prepare(use)(Call(table, node, nullptr, 0));
  } catch (Error& error) {
    if (!use.inputs.empty()) name_source_file(use.input(0).constant, error);
    error.prefix(op.name);
    throw;
  }
  std::vector<Value> outputs;
  outputs.reserve(num_outputs);
  for (const ValueId id : node.outputs) outputs.emplace_back(slots[id].take());
  return outputs;
}

// A loop asks for one by having the attribute, and makes from it the keys of the draws inside it.
bool takes_ordinal(const Op& op, const Attrs& attrs) {
  return op.has(Op::kRandom) || attrs.contains("ordinal");
}

// An integer value whose hints are complete needs no computing.
void settle(ValueInfo& info) {
  const auto known = [](const std::optional<int64_t>& hint) { return hint.has_value(); };
  if (info.hints.empty() || !std::ranges::all_of(info.hints, known)) return;
  std::vector<int64_t> values;
  for (const auto& hint : info.hints) values.push_back(hint.value_or(0));
  info.constant = cast_tensor(Tensor::of(values), info.spec.dtype).reshaped(info.spec.shape);
}

}  // namespace

Value::Value(std::shared_ptr<Trace> trace, ValueId id, ValueInfo info)
    : info_(std::move(info)), trace_(std::move(trace)), id_(id) {}

const Tensor& Value::tensor() const {
  if (is_symbolic()) {
    fail(Code::kFailedPrecondition, "a traced {} has no value until the pipeline runs", spec());
  }
  return info_.constant;
}

std::vector<Value> apply_op(std::string_view name, std::span<const Value> inputs, Attrs attrs) {
  const Op& op = find_op(name);
  OpUse use{.inputs = {}, .attrs = attrs};
  bool symbolic = false;
  for (const Value& input : inputs) {
    use.inputs.push_back(&input.info());
    if (!input.is_symbolic()) continue;
    input.trace().require_open();
    symbolic = true;
  }
  std::vector<ValueInfo> outputs = infer_outputs(op, use);
  Trace* trace = Trace::current();
  // An op with no outputs is an assert, which must not fail in a branch that is never taken.
  const bool waits = takes_ordinal(op, attrs) || op.has(Op::kUserCode | Op::kIo) || outputs.empty();
  if (!symbolic && !(trace && waits)) return run_now(op, use, outputs.size());
  if (outputs.size() == 1 && !op.has(Op::kEffect)) {
    settle(outputs[0]);
    if (outputs[0].constant) return {Value(outputs[0].constant)};
  }
  return trace->add(op, inputs, std::move(attrs), std::move(outputs));
}

bool cond_choice(const Tensor& predicate) {
  if (predicate.dtype() != DType::kBool || predicate.size() != 1) {
    invalid("cond: the predicate must be one bool, got {}", predicate.spec());
  }
  return *predicate.data<bool>();
}

std::vector<Value> apply_cond(const Value& predicate, const TracedFunction& if_true,
                              const TracedFunction& if_false) {
  std::vector<Value> inputs = {predicate};
  inputs.insert(inputs.end(), if_true.captures.begin(), if_true.captures.end());
  inputs.insert(inputs.end(), if_false.captures.begin(), if_false.captures.end());
  return apply_op("cond", inputs, {{"if_true", if_true.graph}, {"if_false", if_false.graph}});
}

std::shared_ptr<Trace> Trace::begin(std::string name, const ElementSpec& inputs) {
  if (open_traces().size() >= kMaxNesting) {
    fail(Code::kResourceExhausted, "traced functions nest more than {} deep", kMaxNesting);
  }
  std::shared_ptr<Trace> trace(new Trace);
  trace->graph_.name = std::move(name);
  trace->num_arguments_ = inputs.size();
  trace->num_draws_ = std::make_shared<int64_t>(0);
  for (const TensorSpec& spec : inputs) {
    trace->graph_.inputs.push_back(trace->graph_.add_value({.spec = spec}));
  }
  open_traces().push_back(trace);
  return trace;
}

std::shared_ptr<Trace> Trace::begin_branch() {
  const Trace* function = current();
  if (!function) fail(Code::kFailedPrecondition, "cond: no function is being traced");
  std::shared_ptr<Trace> branch = begin("branch", {});
  branch->num_draws_ = function->num_draws_;
  return branch;
}

std::vector<std::shared_ptr<Trace>> list_open_traces() { return open_traces(); }

Trace* Trace::current() { return open_traces().empty() ? nullptr : open_traces().back().get(); }

std::vector<Value> Trace::arguments() {
  std::vector<Value> values;
  values.reserve(num_arguments_);
  for (size_t i = 0; i < num_arguments_; ++i) values.push_back(value_of(graph_.inputs[i]));
  return values;
}

Binding Trace::bind(const Value& value) {
  require_open();
  const ValueId id = id_of(value);
  auto position = std::ranges::find(bound_, id);
  if (position == bound_.end()) position = bound_.insert(position, id);
  return {scope_, static_cast<int>(position - bound_.begin())};
}

std::vector<Value> Trace::bound_values() {
  std::vector<Value> values;
  values.reserve(bound_.size());
  for (const ValueId id : bound_) values.push_back(value_of(id));
  return values;
}

TracedFunction Trace::finish(std::span<const Value> outputs) {
  require_open();
  for (const Value& output : outputs) graph_.outputs.push_back(id_of(output));
  TracedFunction function{std::make_shared<Graph>(std::move(graph_)), std::move(captures_)};
  abandon();
  return function;
}

void Trace::abandon() {
  std::erase_if(open_traces(), [this](const auto& trace) { return trace.get() == this; });
}

Value Trace::value_of(ValueId id) { return {shared_from_this(), id, graph_.values[id]}; }

ValueId Trace::id_of(const Value& value) {
  if (!value.is_symbolic()) return graph_.add_value(value.info());
  if (value.trace_.get() == this) return value.id_;
  value.trace().require_open();
  const auto [entry, is_new] = captured_.try_emplace({value.trace_.get(), value.id_});
  if (is_new) {
    entry->second = graph_.add_value(value.info());
    graph_.inputs.push_back(entry->second);
    captures_.push_back(value);
  }
  return entry->second;
}

void Trace::require_open() const {
  const auto is_this = [this](const auto& trace) { return trace.get() == this; };
  if (std::ranges::none_of(open_traces(), is_this)) {
    fail(Code::kFailedPrecondition,
         "a traced tensor was used outside the function, or the branch of cond, that made it");
  }
}

std::vector<Value> Trace::add(const Op& op, std::span<const Value> inputs, Attrs attrs,
                              std::vector<ValueInfo> outputs) {
  GraphNode node;
  node.op = &op;
  node.attrs = std::move(attrs);
  for (const Value& input : inputs) node.inputs.push_back(id_of(input));
  if (takes_ordinal(op, node.attrs)) node.attrs["ordinal"] = (*num_draws_)++;
  std::vector<Value> values;
  for (ValueInfo& info : outputs) {
    info.constant = {};
    node.outputs.push_back(graph_.add_value(std::move(info)));
    values.push_back(value_of(node.outputs.back()));
  }
  graph_.nodes.push_back(std::move(node));
  return values;
}

}  // namespace feedline
