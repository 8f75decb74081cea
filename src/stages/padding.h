#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "base/wire.h"
#include "stages/node_form.h"

// How rows of several shapes become one batch.
namespace feedline::stages {

// Each list has an entry for each component. As arguments they may also be empty, a shape of
// unknown rank stands for the component's own, and an empty Tensor for zero.
struct RowPadding {
  std::vector<Shape> shapes;  // An unknown dimension is that of the batch's longest row.
  Element values;

  // With nothing left out. Throws unless rows of that spec can be padded so.
  RowPadding completed(const ElementSpec& rows) const;

  // Of a completed one.
  bool is_static() const { return std::ranges::all_of(shapes, &Shape::is_static); }
  void write(Writer& out) const;
  static RowPadding read(Reader& in);
};

// A private scalar with the value of `given`, or zero if that is empty.
Tensor padding_value(DType dtype, const Tensor& given);

// Sets the `count` values of `out` from `first` on to the scalar `value`.
void fill_padding(const Tensor& value, Tensor& out, int64_t first, int64_t count);

// Pads and stacks rows that are elements of the input of the form's node. `padding` is completed,
// and outlives it.
std::unique_ptr<Evaluator> padding_evaluator(const NodeForm& form, Workspace& workspace,
                                             const RowPadding& padding);

}  // namespace feedline::stages
