#include "bindings/bind.h"

#include "base/dtypes.h"

namespace feedline::python {

std::vector<StagePtr> stages_of(const std::vector<Plan>& plans) {
  std::vector<StagePtr> stages;
  stages.reserve(plans.size());
  for (const Plan& each : plans) stages.push_back(each.stage);
  return stages;
}

PlainSpec to_plain(const TensorSpec& spec) {
  PlainSpec plain{static_cast<int>(spec.dtype), std::nullopt};
  if (spec.shape.has_rank()) plain.second.emplace(spec.shape.begin(), spec.shape.end());
  return plain;
}

std::vector<PlainSpec> to_plain(const ElementSpec& spec) {
  std::vector<PlainSpec> plain;
  for (const TensorSpec& component : spec) plain.push_back(to_plain(component));
  return plain;
}

ElementSpec from_plain(const std::vector<PlainSpec>& spec) {
  ElementSpec result;
  for (const auto& [dtype, dims] : spec) {
    result.push_back({dtype_from_number(dtype), dims ? Shape(*dims) : Shape::unknown()});
  }
  return result;
}

Attrs to_attrs(const nb::kwargs& arguments) {
  Attrs attrs;
  for (const auto [key, value] : arguments) {
    if (value.is_none()) continue;
    const auto name = nb::cast<std::string>(key);
    int64_t number = 0;
    std::vector<int64_t> numbers;
    if (nb::isinstance<nb::str>(value)) {
      attrs[name] = nb::cast<std::string>(value);
    } else if (nb::isinstance<TracedFunction>(value)) {
      attrs[name] = nb::cast<const TracedFunction&>(value).graph;
    } else if (nb::try_cast(value, number)) {
      attrs[name] = name == "dtype" ? Attr(dtype_from_number(number)) : Attr(number);
    } else if (nb::try_cast(value, numbers)) {
      attrs[name] = std::move(numbers);
    } else {
      fail(Code::kWrongType, "{} cannot be {}", name, nb::repr(value).c_str());
    }
  }
  return attrs;
}

std::vector<Value> with_private_constants(std::vector<Value> values) {
  for (Value& value : values) {
    if (!value.is_symbolic()) value = Value(value.tensor().clone());
  }
  return values;
}

}  // namespace feedline::python
