// The ops that read a nested dataset. Attribute "plan" is its closure, and the first "components"
// inputs are what that waits for.

#include "api/fold.h"
#include "base/checkpoint.h"
#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "runtime/inline_run.h"
#include "stages/closure.h"

namespace feedline {
namespace {

StagePtr closure_in(const OpUse& use) {
  if (std::cmp_greater(use.attrs.get<int64_t>("components"), use.inputs.size())) {
    invalid("the dataset's components are missing");
  }
  return deserialize_plan({use.attrs.get<std::string>("plan"), {}});
}

// One thread's passes over the dataset of one op.
class NestedReader {
 public:
  explicit NestedReader(const OpUse& use)
      : closure_(closure_in(use)),
        components_(use.attrs.get<int64_t>("components")),
        ordinal_(use.attrs.find_as<int64_t>("ordinal").value_or(0)) {}

  size_t components() const { return components_; }
  size_t width() const { return closure_->spec().size(); }
  uint64_t pass_of(const Call& call) const { return mix(call.draw(), ordinal_); }
  void compute(const Recipe& recipe, std::span<Slot> out) { run_->compute(recipe, out); }

  // Gives `visit` the recipes of each pull, for as long as it returns true.
  void read(const Call& call, size_t limit, const std::function<bool(const Recipes&)>& visit) {
    if (!run_)
      run_ = std::make_unique<InlineRun>(closure_, call.keys() ? *call.keys() : DrawKeys());
    Element components;
    components.reserve(components_);
    for (size_t i = 0; i < components_; ++i) components.push_back(call.input(i));
    const auto end_pass = [](NestedReader* reader) {
      reader->pulled_.clear();
      reader->run_->close();
    };
    const std::unique_ptr<NestedReader, decltype(end_pass)> ending(this);
    run_->open(stages::context_for(*closure_, std::move(components), pass_of(call)));
    while (true) {
      pulled_.clear();
      const Flow flow = run_->pull(pulled_, limit);
      if (!visit(pulled_) || flow == Flow::kEnd) return;
      checkpoint();
    }
  }

 private:
  StagePtr closure_;
  size_t components_;
  int64_t ordinal_;
  std::unique_ptr<InlineRun> run_;
  Recipes pulled_;
};

std::vector<ValueInfo> outputs_like(const ElementSpec& spec) {
  std::vector<ValueInfo> outputs;
  for (const TensorSpec& component : spec) outputs.push_back({.spec = component});
  return outputs;
}

// After the components come the initial state, and the function's captures.
std::vector<ValueInfo> infer_reduce_dataset(const OpUse& use) {
  const StagePtr closure = closure_in(use);
  const auto function = use.attrs.get<GraphPtr>("function");
  ElementSpec given;
  for (size_t i = use.attrs.get<int64_t>("components"); i < use.inputs.size(); ++i) {
    given.push_back(use.input(i).spec);
  }
  const ElementSpec next = function->spec_of(function->outputs);
  if (next.size() > given.size()) invalid("the initial state is missing");
  given.insert(given.begin() + std::ssize(next), closure->spec().begin(), closure->spec().end());
  ElementSpec taken = function->spec_of(function->inputs);
  const auto fits = [](const TensorSpec& value, const TensorSpec& input) {
    return value.dtype == input.dtype && common_shape(value.shape, input.shape) == input.shape;
  };
  if (!std::ranges::equal(given, taken, fits)) {
    invalid("the function takes {}, not {}", describe(taken), describe(given));
  }
  taken.resize(next.size());
  if (!std::ranges::equal(next, taken, fits)) {
    invalid("the function takes a state of {}, but gives {}", describe(taken), describe(next));
  }
  return outputs_like(taken);
}

Kernel prepare_reduce_dataset(const OpUse& use) {
  constexpr size_t kElementsPerCheckpoint = 64;
  return [reader = std::make_shared<NestedReader>(use),
          fold = std::make_shared<Fold>(use.attrs.get<GraphPtr>("function"))](const Call& call) {
    const std::span<Slot> state = fold->state();
    for (size_t i = 0; reader->components() + i < call.num_inputs(); ++i) {
      fold->inputs()[i < state.size() ? i : i + reader->width()].assign(
          call.input(reader->components() + i));
    }
    const uint64_t pass = ~reader->pass_of(call);
    int64_t position = 0;
    reader->read(call, kElementsPerCheckpoint, [&](const Recipes& recipes) {
      for (const Recipe& recipe : recipes) {
        reader->compute(recipe, fold->element(reader->width()));
        fold->step(call.keys(), mix(pass, position++));
      }
      return true;
    });
    for (size_t i = 0; i < state.size(); ++i) call.output(i).assign(state[i].value());
    for (Slot& input : fold->inputs()) input.clear();
  };
}

std::vector<ValueInfo> infer_single_element(const OpUse& use) {
  return outputs_like(closure_in(use)->spec());
}

Kernel prepare_single_element(const OpUse& use) {
  return [reader = std::make_shared<NestedReader>(use)](const Call& call) {
    std::vector<Slot> element(reader->width());
    size_t count = 0;
    reader->read(call, Cursor::kMaxPull, [&](const Recipes& recipes) {
      if (count == 0 && !recipes.empty()) reader->compute(recipes[0], element);
      count += recipes.size();
      return count < 2;
    });
    if (count != 1)
      invalid("the dataset has {}", count == 0 ? "no element" : "more than one element");
    for (size_t i = 0; i < element.size(); ++i) call.output(i).assign(element[i].value());
  };
}

// It moves recipes and computes none. A dataset that goes on for too long may be endless.
Kernel prepare_count_elements(const OpUse& use) {
  constexpr int kMostPulls = 4096;
  return [reader = std::make_shared<NestedReader>(use)](const Call& call) {
    int64_t count = 0;
    int pulls = 0;
    reader->read(call, Cursor::kMaxPull, [&](const Recipes& recipes) {
      count += std::ssize(recipes);
      return ++pulls < kMostPulls;
    });
    *call.output().allocate(DType::kInt64, Shape()).mutable_data<int64_t>() =
        pulls < kMostPulls ? count : kUnknownCardinality;
  };
}

std::vector<ValueInfo> infer_count_elements(const OpUse& use) {
  closure_in(use);
  return one_output(DType::kInt64, Shape());
}

// The second op of each pair is for a dataset that draws or reads files.
constexpr uint32_t kImpureDataset = Op::kRandom | Op::kIo;
const bool kDatasetOpsRegistered = register_ops({
    {"reduce_dataset", 1, Op::kAnyNumber, 0, infer_reduce_dataset, prepare_reduce_dataset},
    {"reduce_dataset_impure", 1, Op::kAnyNumber, kImpureDataset, infer_reduce_dataset,
     prepare_reduce_dataset},
    {"get_single_element", 1, Op::kAnyNumber, 0, infer_single_element, prepare_single_element},
    {"get_single_element_impure", 1, Op::kAnyNumber, kImpureDataset, infer_single_element,
     prepare_single_element},
    {"cardinality", 1, Op::kAnyNumber, 0, infer_count_elements, prepare_count_elements},
});

}  // namespace
}  // namespace feedline
