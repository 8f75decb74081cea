#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "bindings/bind.h"
#include "stages/padding.h"

// Padding as Python passes it: for each component, None stands for the default.
namespace feedline::python {

using PaddedDims = std::vector<PlainSpec::second_type>;
using PaddingValues = std::vector<std::optional<Value>>;

inline Element padding_tensors(const PaddingValues& values) {
  Element tensors;
  for (const std::optional<Value>& each : values) {
    tensors.push_back(each ? each->tensor() : Tensor());
  }
  return tensors;
}

// An error for a shape opens with `stage`.
inline stages::RowPadding row_padding(std::string_view stage, const PaddedDims& dims,
                                      const PaddingValues& values) {
  stages::RowPadding padding{{}, padding_tensors(values)};
  in_context(stage, [&] {
    for (const auto& each : dims) padding.shapes.push_back(each ? Shape(*each) : Shape::unknown());
  });
  return padding;
}

}  // namespace feedline::python
