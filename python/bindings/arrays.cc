#include "bindings/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "base/dtypes.h"
#include "base/tensors.h"
#include "bindings/errors.h"
#include "bindings/hooks.h"
#include "expr/trace.h"
#include "kernels/convert.h"

namespace feedline::python {
namespace {

constexpr std::array<int, kNumDTypes> kTypeNumbers = {
    NPY_BOOL,   NPY_INT8,   NPY_INT16, NPY_INT32,  NPY_INT64,   NPY_UINT8,   NPY_UINT16,
    NPY_UINT32, NPY_UINT64, NPY_HALF,  NPY_NOTYPE, NPY_FLOAT32, NPY_FLOAT64, NPY_OBJECT};

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

// A new reference.
PyArray_Descr* descriptor_of(DType dtype) {
  if (dtype != DType::kBFloat16)
    return PyArray_DescrFromType(kTypeNumbers[static_cast<int>(dtype)]);
  const nb::object module = checked(PyImport_ImportModule("feedline._dtypes"));
  const nb::object type = call_python(module.attr("numpy_bfloat16"));
  return PyArray_DescrFromTypeObject(type.ptr());
}

// By dtype: null if NumPy has none of its own. Its types last as long as the process.
constinit std::array<const PyTypeObject*, kNumDTypes> scalar_types{};

std::optional<DType> numeric_dtype(const PyArray_Descr* descriptor) {
  const auto size = static_cast<size_t>(PyDataType_ELSIZE(descriptor));
  const auto among = [&](std::initializer_list<DType> dtypes) -> std::optional<DType> {
    for (const DType dtype : dtypes) {
      if (size_of(dtype) == size) return dtype;
    }
    return std::nullopt;
  };
  if (descriptor->type_num >= NPY_USERDEF) {
    const bool is_bfloat16 = std::string_view(descriptor->typeobj->tp_name).ends_with("bfloat16");
    return is_bfloat16 ? std::optional(DType::kBFloat16) : std::nullopt;
  }
  switch (descriptor->kind) {
    case 'b':
      return DType::kBool;
    case 'i':
      return among({DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64});
    case 'u':
      return among({DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64});
    case 'f':
      return among({DType::kFloat16, DType::kFloat32, DType::kFloat64});
    default:
      return std::nullopt;
  }
}

// With no `data`, NumPy allocates.
nb::object new_array(const Tensor& like, void* data) {
  return checked(PyArray_NewFromDescr(&PyArray_Type, descriptor_of(like.dtype()),
                                      like.shape().rank(), like.shape().begin(), nullptr, data,
                                      data ? NPY_ARRAY_CARRAY : 0, nullptr));
}

nb::object to_bytes(const Bytes& value) {
  const std::string_view bytes = value.view();
  return checked(PyBytes_FromStringAndSize(bytes.data(), bytes.size()));
}

Bytes from_text(nb::handle text) {
  if (PyUnicode_Check(text.ptr())) {
    // File names that are not UTF-8 come as lone surrogates, and must go back as they were.
    return from_text(checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  }
  if (!PyBytes_Check(text.ptr())) {
    fail(Code::kWrongType, "a tensor cannot hold a value of type {}", Py_TYPE(text.ptr())->tp_name);
  }
  return Bytes({PyBytes_AS_STRING(text.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(text.ptr()))});
}

Tensor from_objects(nb::handle array, const Shape& shape) {
  const nb::object objects = checked(PyArray_FROM_OTF(array.ptr(), NPY_OBJECT, NPY_ARRAY_IN_ARRAY));
  auto* const* items = static_cast<PyObject**>(PyArray_DATA(as_array(objects)));
  Tensor strings(DType::kString, shape);
  for (Bytes& value : strings.mutable_values<Bytes>()) value = from_text(*items++);
  return strings;
}

// Nothing for what has no fast path.
Tensor from_common_value(nb::handle value, DType dtype) {
  PyObject* object = value.ptr();
  if (PyArray_CheckExact(object) && numeric_dtype(PyArray_DESCR(as_array(value)))) {
    return from_array(value, false);
  }
  if (PyBytes_CheckExact(object) || PyUnicode_CheckExact(object)) {
    return Tensor::scalar(from_text(value));
  }
  if (PyBool_Check(object) && dtype == DType::kBool) return Tensor::scalar(object == Py_True);
  if (PyFloat_CheckExact(object) && is_floating(dtype)) {
    return Tensor::scalar(PyFloat_AS_DOUBLE(object));
  }
  if (PyLong_CheckExact(object) && is_numeric(dtype)) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return Tensor::scalar(number);
  }
  if (PyArray_IsScalar(object, Number)) {
    const nb::object descriptor =
        checked(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(object)));
    if (const auto own = numeric_dtype(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()))) {
      Tensor scalar(*own, Shape());
      PyArray_ScalarAsCtype(object, scalar.mutable_data());
      return scalar;
    }
  }
  return {};
}

void prefetch_bytes(const std::byte* start, size_t count) {
  constexpr size_t kLine = 64;
  for (size_t i = 0; i < count; i += kLine) __builtin_prefetch(start + i);
}

// For Python's own numbers, and the dtypes that they usually have.
bool copy_plain_number(PyObject* number, Tensor& column, int64_t row) {
  const auto store = [&]<class T>(T value) {
    if (column.dtype() == kDTypeOf<T>) column.mutable_data<T>()[row] = value;
    return column.dtype() == kDTypeOf<T>;
  };
  if (PyFloat_CheckExact(number)) {
    const double value = PyFloat_AS_DOUBLE(number);
    const bool is_in_range = std::abs(value) <= std::numeric_limits<float>::max();
    return store(value) || (is_in_range && store(static_cast<float>(value)));
  }
  if (!PyLong_CheckExact(number)) return false;
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow);
  return overflow == 0 &&
         (store(value) || (std::in_range<int32_t>(value) && store(static_cast<int32_t>(value))));
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
  for (int i = 0; i < kNumDTypes; ++i) {
    if (kTypeNumbers[i] == NPY_NOTYPE || kTypeNumbers[i] == NPY_OBJECT) continue;
    const nb::object type = checked(PyArray_TypeObjectFromType(kTypeNumbers[i]));
    scalar_types[i] = reinterpret_cast<const PyTypeObject*>(type.ptr());
  }
}

nb::object to_array(Tensor tensor) {
  if (tensor.dtype() == DType::kString) {
    nb::object array = new_array(tensor, nullptr);
    auto** items = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
    for (const Bytes& value : tensor.values<Bytes>()) {
      Py_XDECREF(std::exchange(*items++, to_bytes(value).release().ptr()));
    }
    return array;
  }
  nb::object array = new_array(tensor, tensor.mutable_data());
  nb::capsule owner(new Tensor(std::move(tensor)),
                    [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw PythonError::fetch();
  return array;
}

nb::object to_numpy(Tensor tensor) {
  if (tensor.shape().rank() > 0) return to_array(std::move(tensor));
  if (tensor.dtype() == DType::kString) return to_bytes(*tensor.data<Bytes>());
  return checked(PyArray_Return(as_array(to_array(std::move(tensor)).release())));
}

nb::object to_tensor_object(const Tensor& tensor) {
  static const nb::handle slot = nb::handle(PyUnicode_InternFromString("_value"));
  auto* type = reinterpret_cast<PyTypeObject*>(hooks().tensor_type.ptr());
  nb::object object = checked(type->tp_alloc(type, 0));
  nb::setattr(object, slot, nb::cast(Value(tensor)));
  return object;
}

Tensor from_array(nb::handle array, bool may_borrow) {
  if (!PyArray_Check(array.ptr())) fail(Code::kWrongType, "expected a NumPy array");
  PyArrayObject* source = as_array(array);
  const Shape shape(std::span<const int64_t>(PyArray_DIMS(source), PyArray_NDIM(source)));
  const std::optional<DType> dtype = numeric_dtype(PyArray_DESCR(source));
  if (!dtype) return from_objects(array, shape);

  const bool is_plain = PyArray_ISCARRAY_RO(source);  // In row-major order and native byte order.
  if (is_plain && may_borrow && !PyArray_ISWRITEABLE(source) && PyArray_SIZE(source) > 0) {
    return Tensor::borrow(*dtype, shape, PyArray_DATA(source),
                          SharedObject(nb::borrow(array)).owner());
  }
  Tensor copy(*dtype, shape);
  if (is_plain) {
    copy_values(*dtype, copy.mutable_data(), static_cast<std::byte*>(PyArray_DATA(source)),
                copy.size());
    return copy;
  }
  const nb::object target = new_array(copy, copy.mutable_data());
  if (guarded([&] { return PyArray_CopyInto(as_array(target), source); }) < 0) {
    throw PythonError::fetch();
  }
  return copy;
}

Tensor from_user_value(nb::handle value, DType dtype) {
  Tensor tensor = from_common_value(value, dtype);
  if (!tensor) {
    const nb::object made = call_python(hooks().to_value, value, nb::int_(static_cast<int>(dtype)));
    if (nb::isinstance<nb::str>(made)) fail(Code::kWrongType, "{}", from_text(made).view());
    tensor = nb::cast<const Value&>(made).tensor();
  }
  return tensor.dtype() == dtype ? tensor : convert_exactly(tensor, dtype);
}

bool copy_plain_value(nb::handle value, Tensor& column, int64_t row) {
  const Shape& shape = column.shape();
  if (PyArray_CheckExact(value.ptr())) {
    PyArrayObject* array = as_array(value);
    const std::span<const int64_t> dims(PyArray_DIMS(array), PyArray_NDIM(array));
    const bool fits = PyArray_ISCARRAY_RO(array) &&
                      numeric_dtype(PyArray_DESCR(array)) == column.dtype() &&
                      std::equal(dims.begin(), dims.end(), shape.begin() + 1, shape.end());
    if (!fits) return false;
    const int64_t size = column.size() / shape[0];
    const size_t bytes = size * size_of(column.dtype());
    const auto* from = static_cast<std::byte*>(PyArray_DATA(array));
    std::byte* to = column.mutable_data() + (row * bytes);
    copy_values(column.dtype(), to, from, size);
    // Views usually come from a walk along an array, so the next one lies right behind.
    if (PyArray_BASE(array)) prefetch_bytes(from + bytes, bytes);
    if (row + 1 < shape[0]) prefetch_bytes(to + bytes, bytes);
    return true;
  }
  if (shape.rank() != 1) return false;
  if (Py_TYPE(value.ptr()) != scalar_types[static_cast<int>(column.dtype())]) {
    return copy_plain_number(value.ptr(), column, row);
  }
  static_assert(offsetof(PyByteScalarObject, obval) == offsetof(PyDoubleScalarObject, obval));
  const size_t width = size_of(column.dtype());
  std::memcpy(column.mutable_data() + (row * width), &PyArrayScalar_VAL(value.ptr(), Byte), width);
  return true;
}

}  // namespace feedline::python
