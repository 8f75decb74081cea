#include "api/consume.h"

#include <algorithm>

#include "api/fold.h"
#include "base/checkpoint.h"
#include "runtime/iteration.h"
#include "stages/closure.h"
#include "stages/rows.h"
#include "stages/stages.h"

namespace feedline {
namespace {

// An op seeds the stages itself, so their own seeds must not tell two pipelines apart.
std::string stored_without_seeds(const StagePtr& closure) {
  SerializedPlan stored = serialize_plan(closure);
  if (!stored.user_code.empty()) {
    fail(Code::kUnimplemented, "a traced function cannot read a dataset that calls {}",
         stored.user_code[0]->describe());
  }
  if (closure->random_depth() == 0) return std::move(stored.bytes);
  const StagePtr copy = deserialize_plan(stored);
  for_each_stage(*copy, [](const Stage& stage) {
    if (Randomness* randomness = stage.randomness()) randomness->restore({}, 0);
  });
  return serialize_plan(copy).bytes;
}

std::vector<Value> apply_to_dataset(std::string_view op, const StagePtr& dataset,
                                    std::span<const Value> more = {}, Attrs attrs = {}) {
  auto [closure, inputs] = stages::capture(dataset);
  attrs["plan"] = stored_without_seeds(closure);
  attrs["components"] = std::ssize(inputs);
  inputs.insert(inputs.end(), more.begin(), more.end());
  return apply_op(op, inputs, std::move(attrs));
}

bool reads_files_anywhere(const Stage& dataset) {
  bool found = dataset.traits().has_files;
  for_each_stage(dataset, [&](const Stage& stage) { found = found || stage.traits().owes_io; });
  return found;
}

bool is_impure_dataset(const Stage& dataset) {
  return dataset.random_depth() > 0 || reads_files_anywhere(dataset);
}

// Whether its length is unknown only for want of the values that it takes from functions.
bool is_countable(const Stage& stage) {
  if (stage.cardinality() != kUnknownCardinality) return true;
  if (stage.kind() == "unbatch") {
    const Stage& whole = stage.input();
    return whole.is_inner() && whole.cardinality() == 1 && !whole.traits().owes_work;
  }
  const auto inputs_are_countable = [&] {
    return std::ranges::all_of(stage.inputs(), [](const StagePtr& s) { return is_countable(*s); });
  };
  return stages::is_one_of(
             stage, {"range", "rows", "map", "shuffle", "batch", "padded_batch", "window", "take",
                     "skip", "shard", "repeat", "zip", "concatenate", "cache", "prefetch",
                     "closure", "nested", "select"}) &&
         inputs_are_countable();
}

}  // namespace

std::vector<Value> apply_reduce(const StagePtr& dataset, std::span<const Value> initial,
                                const TracedFunction& function) {
  if (dataset->cardinality() == kInfiniteCardinality) invalid("reduce: the dataset is endless");
  std::vector<Value> inputs(initial.begin(), initial.end());
  inputs.insert(inputs.end(), function.captures.begin(), function.captures.end());
  const bool impure =
      is_impure_dataset(*dataset) || function.graph->has_op_with(Op::kRandom | Op::kIo);
  return apply_to_dataset(impure ? "reduce_dataset_impure" : "reduce_dataset", dataset, inputs,
                          {{"function", function.graph}});
}

std::vector<Value> apply_single_element(const StagePtr& dataset) {
  if (Trace* trace = Trace::current()) {
    if (const auto indexes = stages::rebatched_bindings(*dataset, *trace->scope())) {
      const std::vector<Value> bound = trace->bound_values();
      std::vector<Value> element;
      for (const int index : *indexes) element.push_back(bound[index]);
      return element;
    }
  }
  const bool impure = is_impure_dataset(*dataset);
  return apply_to_dataset(impure ? "get_single_element_impure" : "get_single_element", dataset);
}

Value apply_cardinality(const StagePtr& dataset) {
  Value known(Tensor::scalar(dataset->cardinality()));
  if (dataset->cardinality() != kUnknownCardinality) return known;
  StagePtr counted = dataset;
  while (stages::is_one_of(*counted, {"map", "shuffle", "cache", "prefetch"})) {
    counted = counted->inputs()[0];
  }
  if (std::optional<Value> rows = stages::number_of_rows(*counted)) return *std::move(rows);
  if (!is_countable(*counted) || counted->traits().has_user_code ||
      reads_files_anywhere(*counted)) {
    return known;
  }
  return apply_to_dataset("cardinality", counted)[0];
}

Element reduce_now(const StagePtr& dataset, const Options& options, const Element& initial,
                   const GraphPtr& function, const std::function<void()>& poll) {
  constexpr std::chrono::milliseconds kPollEvery(20);
  Fold fold(function);
  for (size_t i = 0; i < initial.size(); ++i) fold.state()[i].assign(initial[i]);
  Iteration iteration(dataset, options, EpochChoice());
  Clock::time_point next_poll = Clock::now() + kPollEvery;
  const auto poll_if_due = [&] {
    if (Clock::now() < next_poll) return;
    poll();
    next_poll = Clock::now() + kPollEvery;
  };
  while (const std::optional<Element> element = iteration.next(poll)) {
    const std::span<Slot> slots = fold.element(element->size());
    for (size_t i = 0; i < slots.size(); ++i) slots[i].assign((*element)[i]);
    const CheckpointScope interruptible(std::cref(poll_if_due));  // A step may hold a loop.
    in_context("reduce", [&] { fold.step(nullptr, 0); });
    poll_if_due();
  }
  Element state;
  for (const Slot& slot : fold.state()) state.push_back(slot.value().clone());
  return state;
}

}  // namespace feedline
