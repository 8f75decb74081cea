#pragma once

#include <optional>

#include "bindings/gil.h"
#include "feedline/tensor.h"

// Between tensors and Python's objects. Everything here needs the GIL.
namespace feedline::python {

void import_numpy();

// An array that shares the tensor's memory. Strings are copied, into an array of bytes objects.
nb::object to_array(Tensor tensor);

// The same, but a NumPy scalar or a bytes object for rank 0.
nb::object to_numpy(Tensor tensor);

// A feedline.Tensor.
nb::object to_tensor_object(const Tensor& tensor);

// A copy of an array of numbers, or of bytes and str objects. With `may_borrow`, a read-only array
// is shared instead where its layout allows.
Tensor from_array(nb::handle array, bool may_borrow);

// A private copy of whatever user code gave, converted as convert_exactly() allows.
Tensor from_user_value(nb::handle value, DType dtype);

// The same into a row of `column`, if `value` is a number or an array that fits it as it is.
bool copy_plain_value(nb::handle value, Tensor& column, int64_t row);

}  // namespace feedline::python
