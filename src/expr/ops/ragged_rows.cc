// Ops that make the rows of a ragged tensor from parts of other rows.

#include <algorithm>

#include "expr/ops/ragged_arguments.h"

namespace feedline {
namespace {

// `add_runs(call, runs)` returns how many of its runs make a row.
template <class AddRuns>
Kernel joining_kernel(AddRuns add_runs) {
  return [add_runs, runs = std::vector<RaggedRun>()](const Call& call) mutable {
    runs.clear();
    const size_t runs_per_row = add_runs(call, runs);
    join_ragged_runs(runs, runs_per_row, call.input(0), call.output(0), call.output(1));
  };
}

// As Python slices a list. The far ends of int64 stand for a start or a stop that is left out.
RaggedRun sliced_run(const RaggedRun& row, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) invalid("the step of a slice cannot be 0");
  step = std::max(step, -INT64_MAX);
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto resolve = [&](int64_t index) {
    return std::clamp(index < 0 ? index + row.count : index, lowest, row.count + lowest);
  };
  const int64_t first = resolve(start);
  const int64_t distance = step > 0 ? resolve(stop) - first : first - resolve(stop);
  const int64_t count = distance <= 0 ? 0 : ((distance - 1) / std::abs(step)) + 1;
  return {row.source, row.first + first, count, step};
}

// The start, stop and step follow the ragged tensor. Each is a scalar, or has a value for each row.
std::vector<ValueInfo> infer_ragged_slice(const OpUse& use) {
  for (size_t i = 2; i < use.inputs.size(); ++i) require_int64(use.dtype(i), "a slice");
  return RaggedInfo::of(use).outputs();
}

size_t add_sliced_runs(const Call& call, std::vector<RaggedRun>& runs) {
  const Ragged ragged = ragged_input(call);
  for (size_t i = 2; i < call.num_inputs(); ++i) {
    const Shape& shape = call.input(i).shape();
    if (shape.rank() > 0 && shape != Shape{ragged.rows()}) {
      invalid("bounds of shape {} do not fit {} rows", shape, ragged.rows());
    }
  }
  for (int64_t row = 0; row < ragged.rows(); ++row) {
    const auto bound = [&](size_t i) {
      return call.input(i).data<int64_t>()[call.input(i).shape().rank() == 0 ? 0 : row];
    };
    runs.push_back(sliced_run(ragged.row(row), bound(2), bound(3), bound(4)));
  }
  return 1;
}

std::vector<ValueInfo> infer_ragged_gather(const OpUse& use) {
  require_int64(use.dtype(2), "indices");
  return RaggedInfo{RaggedInfo::of(use).item, vector_length(use.shape(2), "indices")}.outputs();
}

size_t add_gathered_runs(const Call& call, std::vector<RaggedRun>& runs) {
  const Ragged ragged = ragged_input(call);
  vector_length(call.input(2).shape(), "indices");
  for (const int64_t row : call.input(2).values<int64_t>()) {
    if (row < 0 || row >= ragged.rows()) invalid("there is no row {} among {}", row, ragged.rows());
    runs.push_back(ragged.row(row));
  }
  return 1;
}

// Attribute "axis" is 0 for the rows of one tensor after another, or 1 to join rows.
void require_joinable(const RaggedInfo& a, const RaggedInfo& b, bool joins_rows) {
  if (a.item.dtype != b.item.dtype) {
    fail(Code::kWrongType, "the inputs must have one dtype, got {} and {}; use cast", a.item.dtype,
         b.item.dtype);
  }
  if (!a.item.shape.is_compatible_with(b.item.shape)) {
    invalid("items of shapes {} and {} cannot be joined", a.item.shape, b.item.shape);
  }
  if (joins_rows && a.rows != b.rows && std::min(a.rows, b.rows) != Shape::kUnknown) {
    invalid("the inputs have {} and {} rows", a.rows, b.rows);
  }
}

std::vector<ValueInfo> infer_ragged_concat(const OpUse& use) {
  if (use.inputs.size() % 2 != 0) invalid("it cannot take {} inputs", use.inputs.size());
  const bool joins_rows = use.attrs.flag("axis");
  RaggedInfo whole = RaggedInfo::of(use);
  for (size_t i = 2; i < use.inputs.size(); i += 2) {
    const RaggedInfo part = RaggedInfo::of(use, i);
    require_joinable(whole, part, joins_rows);
    whole.item.shape = merge_shapes(whole.item.shape, part.item.shape);
    whole.rows = joins_rows ? std::max(whole.rows, part.rows) : add_dims(whole.rows, part.rows);
  }
  return whole.outputs();
}

Kernel prepare_ragged_concat(const OpUse& use) {
  return joining_kernel([joins_rows = use.attrs.flag("axis")](const Call& call, auto& runs) {
    const auto info = [](const Ragged& part) {
      return RaggedInfo{{part.values().dtype(), part.values().shape().without(0)}, part.rows()};
    };
    const size_t count = call.num_inputs() / 2;
    const RaggedInfo first = info(ragged_input(call));
    if (joins_rows) runs.resize(count * first.rows);
    for (size_t i = 0; i < count; ++i) {
      const Ragged part = ragged_input(call, 2 * i);
      require_joinable(first, info(part), joins_rows);
      for (int64_t row = 0; row < part.rows(); ++row) {
        (joins_rows ? runs[(row * count) + i] : runs.emplace_back()) = part.row(row);
      }
    }
    return joins_rows ? count : 1;
  });
}

const bool kRaggedRowOpsRegistered = register_ops({
    {"ragged_slice", 5, 5, 0, infer_ragged_slice,
     [](const OpUse&) { return joining_kernel(add_sliced_runs); }},
    {"ragged_gather", 3, 3, 0, infer_ragged_gather,
     [](const OpUse&) { return joining_kernel(add_gathered_runs); }},
    {"ragged_concat", 2, Op::kAnyNumber, 0, infer_ragged_concat, prepare_ragged_concat},
});

}  // namespace
}  // namespace feedline
