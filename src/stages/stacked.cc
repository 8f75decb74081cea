#include "stages/stacked.h"

#include <algorithm>

#include "plan/held.h"
#include "stages/rows.h"
#include "stages/tracing.h"

namespace feedline::stages {
namespace {

bool needs_box(const TensorSpec& spec) {
  return !spec.shape.is_static() || spec.shape.rank() == Shape::kMaxRank;
}

// Applies `change` to each component whose entry in `element` needs a box.
StagePtr map_boxes(const char* name, StagePtr input, const ElementSpec& element,
                   Value (*change)(const Value&, const TensorSpec&)) {
  if (std::ranges::none_of(element, needs_box)) return input;
  const TracedFunction function =
      trace_function(name, input->spec(), [&](std::vector<Value> components) {
        for (size_t i = 0; i < components.size(); ++i) {
          if (needs_box(element[i])) components[i] = change(components[i], element[i]);
        }
        return components;
      });
  return map(std::move(input), function, {});
}

Value box_component(const Value& value, const TensorSpec& /*spec*/) {
  return apply_op("serialize_tensor", {&value, 1})[0];
}

Value unbox_component(const Value& box, const TensorSpec& spec) {
  Value value = apply_op("parse_tensor", {&box, 1}, {{"dtype", spec.dtype}})[0];
  if (!spec.shape.has_rank()) return value;
  const std::vector<int64_t> dims(spec.shape.begin(), spec.shape.end());
  return apply_op("ensure_shape", {&value, 1}, {{"shape", dims}, {"only_if_read", int64_t{1}}})[0];
}

}  // namespace

ElementSpec stacked_spec(const ElementSpec& element, const RowBounds& bounds) {
  ElementSpec spec = element;
  for (TensorSpec& component : spec) {
    if (needs_box(component)) component = {DType::kString, Shape()};
    component.shape = component.shape.with_inserted(0, bounds.dimension());
  }
  return spec;
}

StagePtr boxed(StagePtr input) {
  const ElementSpec element = input->spec();
  return map_boxes("box", std::move(input), element, box_component);
}

StagePtr unstacked(std::span<const Value> stacked, const ElementSpec& element,
                   const RowBounds& bounds) {
  const ElementSpec expected = stacked_spec(element, bounds);
  const auto fits = [](const Value& value, const TensorSpec& spec) {
    return value.spec().dtype == spec.dtype && value.spec().shape.is_compatible_with(spec.shape);
  };
  if (!std::ranges::equal(stacked, expected, fits)) {
    invalid("a nested dataset of {} must be stacked as {}", describe(element), describe(expected));
  }
  return map_boxes("unbox", rows(stacked, bounds), element, unbox_component);
}

void stack_held(Workspace& workspace, std::span<const Recipe> rows, size_t step, size_t skipped,
                std::span<Slot> out) {
  const size_t width = skipped + out.size();
  const int64_t count = divide_rounding_up(std::ssize(rows), static_cast<int64_t>(step));
  for (size_t i = 0; i < out.size(); ++i) {
    const Tensor& first = Held::of(rows[0]).values(workspace, width)[skipped + i];
    const size_t row_bytes = first.byte_size();
    std::byte* to =
        out[i].allocate(first.dtype(), first.shape().with_inserted(0, count)).mutable_data();
    for (size_t r = 0; r < rows.size(); r += step, to += row_bytes) {
      const Tensor& row = Held::of(rows[r]).values(workspace, width)[skipped + i];
      if (row.size() != first.size() || row.dtype() != first.dtype()) {
        damaged("a stored element has the wrong shape");
      }
      copy_values(row.dtype(), to, row.data(), row.size());
    }
  }
}

}  // namespace feedline::stages
