#pragma once

#include "feedline/tensor.h"

namespace feedline {

struct Cumulation {
  bool multiplies = false;
  bool exclusive = false;  // A total leaves out the value at its own position.
  bool reverse = false;
};

// Running totals along `axis` of numbers other than the 16-bit floats. Integers wrap around, and
// floats are combined in double, one after another. `out` is like `in`.
void cumulate(const Tensor& in, int axis, Cumulation how, Tensor& out);

}  // namespace feedline
