#include "bindings/nesting.h"

#include "base/fail.h"
#include "bindings/arrays.h"
#include "bindings/errors.h"

namespace feedline::python {
namespace {

constexpr int kMaxDepth = 64;

std::string repr_of(nb::handle object) {
  return nb::cast<nb::str>(checked(guarded([&] { return PyObject_Repr(object.ptr()); }))).c_str();
}

std::string_view type_of(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace

Nesting::Nesting(nb::handle model) {
  size_t next_index = 0;
  build(model, next_index, 0);
}

void Nesting::build(nb::handle model, size_t& next_index, int depth) {
  if (depth > kMaxDepth) invalid("an element nests more than {} deep", kMaxDepth);
  if (model.is_none()) {
    kind_ = Kind::kNone;
  } else if (PyTuple_Check(model.ptr())) {
    kind_ = Kind::kTuple;
    if (nb::hasattr(model, "_fields")) type_ = SharedObject(nb::borrow(model.type()));
    children_.resize(nb::len(model), Nesting());
    for (size_t i = 0; i < children_.size(); ++i)
      children_[i].build(model[i], next_index, depth + 1);
  } else if (PyDict_Check(model.ptr())) {
    kind_ = Kind::kDict;
    if (!PyDict_CheckExact(model.ptr())) type_ = SharedObject(nb::borrow(model.type()));
    nb::dict places;
    for (const nb::handle key : model) {
      places[key] = keys_.size();
      keys_.emplace_back(nb::borrow(key));
    }
    children_.resize(keys_.size(), Nesting());
    nb::list sorted = places.keys();
    sorted.sort();
    for (const nb::handle key : sorted) {
      children_[nb::cast<size_t>(places[key])].build(model[key], next_index, depth + 1);
    }
  } else if (nb::hasattr(model, "_component_specs")) {
    kind_ = Kind::kComposite;
    type_ = SharedObject(nb::borrow(model));
    children_.resize(nb::len(call_python(model.attr("_component_specs"))), Nesting());
    for (Nesting& child : children_) child.index_ = next_index++;
  } else {
    index_ = next_index++;
  }
}

nb::object Nesting::pack(Element components, bool as_numpy) const {
  return pack_node(components, as_numpy);
}

nb::object Nesting::pack_node(Element& components, bool as_numpy) const {
  if (kind_ == Kind::kNone) return nb::none();
  if (kind_ == Kind::kComponent) {
    Tensor& component = components.at(index_);
    return as_numpy ? to_numpy(std::move(component)) : to_tensor_object(component);
  }
  if (kind_ == Kind::kDict) {
    nb::dict items;
    for (size_t i = 0; i < keys_.size(); ++i) {
      items[keys_[i].get()] = children_[i].pack_node(components, as_numpy);
    }
    return type_.get() ? call_python(type_.get(), items) : nb::object(std::move(items));
  }
  const bool is_composite = kind_ == Kind::kComposite;
  nb::object items = checked(PyTuple_New(std::ssize(children_)));
  for (size_t i = 0; i < children_.size(); ++i) {
    nb::object item = children_[i].pack_node(components, as_numpy && !is_composite);
    PyTuple_SET_ITEM(items.ptr(), i, item.release().ptr());
  }
  if (is_composite) {
    const char* method = as_numpy ? "_numpy_from_components" : "_from_components";
    return call_python(type_.get().attr(method), items);
  }
  if (!type_.get()) return items;
  return checked(guarded([&] { return PyObject_CallObject(type_.get().ptr(), items.ptr()); }));
}

Element Nesting::flatten(nb::handle value, const ElementSpec& spec) const {
  Element components(spec.size());
  flatten_node(value, spec, components);
  return components;
}

bool Nesting::copy_if_plain(nb::handle value, std::span<Tensor> columns, int64_t row) const {
  if (kind_ == Kind::kComponent) return copy_plain_value(value, columns[index_], row);
  PyObject* object = value.ptr();
  const auto count = std::ssize(children_);
  if (kind_ == Kind::kTuple && PyTuple_Check(object) && PyTuple_GET_SIZE(object) == count) {
    for (Py_ssize_t i = 0; i < count; ++i) {
      if (!children_[i].copy_if_plain(PyTuple_GET_ITEM(object, i), columns, row)) return false;
    }
    return true;
  }
  if (kind_ != Kind::kDict || !PyDict_CheckExact(object) || PyDict_GET_SIZE(object) != count) {
    return false;
  }
  for (Py_ssize_t i = 0; i < count; ++i) {
    const nb::object item = nb::borrow(PyDict_GetItem(object, keys_[i].get().ptr()));
    if (!item || !children_[i].copy_if_plain(item, columns, row)) return false;
  }
  return true;
}

void Nesting::flatten_node(nb::handle value, const ElementSpec& spec, Element& out) const {
  if (kind_ == Kind::kComponent) {
    const TensorSpec& expected = spec.at(index_);
    const Shape& shape = (out[index_] = from_user_value(value, expected.dtype)).shape();
    if (!shape.is_compatible_with(expected.shape)) {
      invalid("expected shape {}, got {}", expected.shape, shape);
    }
  } else if (kind_ == Kind::kNone) {
    if (!value.is_none()) fail(Code::kWrongType, "expected None, got {}", type_of(value));
  } else if (kind_ == Kind::kComposite) {
    flatten_composite(value, spec, out);
  } else if (kind_ == Kind::kTuple) {
    if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr())) {
      fail(Code::kWrongType, "expected a tuple of {}, got {}", children_.size(), type_of(value));
    }
    const nb::object items = checked(PySequence_Tuple(value.ptr()));
    if (nb::len(items) != children_.size()) {
      invalid("expected a tuple of {}, got one of {}", children_.size(), nb::len(items));
    }
    for (size_t i = 0; i < children_.size(); ++i) {
      flatten_child(i, PyTuple_GET_ITEM(items.ptr(), i), spec, out);
    }
  } else {
    flatten_dict(value, spec, out);
  }
}

void Nesting::flatten_dict(nb::handle value, const ElementSpec& spec, Element& out) const {
  if (!PyDict_Check(value.ptr()) && !nb::hasattr(value, "keys")) {
    fail(Code::kWrongType, "expected a dict, got {}", type_of(value));
  }
  const nb::object items = PyDict_Check(value.ptr())
                               ? nb::borrow(value)
                               : call_python(reinterpret_cast<PyObject*>(&PyDict_Type), value);
  for (size_t i = 0; i < keys_.size(); ++i) {
    const nb::handle item = PyDict_GetItem(items.ptr(), keys_[i].get().ptr());
    if (!item) invalid("the key {} is missing", repr_of(keys_[i].get()));
    flatten_child(i, nb::borrow(item), spec, out);
  }
  if (nb::len(items) != keys_.size()) {
    invalid("expected {} keys, got {}", keys_.size(), repr_of(checked(PyDict_Keys(items.ptr()))));
  }
}

void Nesting::flatten_composite(nb::handle value, const ElementSpec& spec, Element& out) const {
  const nb::object parts = call_python(type_.get().attr("_components_of"), value);
  if (nb::isinstance<nb::str>(parts))
    fail(Code::kWrongType, "{}", nb::borrow<nb::str>(parts).c_str());
  for (size_t i = 0; i < children_.size(); ++i) children_[i].flatten_node(parts[i], spec, out);
}

void Nesting::flatten_child(size_t i, nb::handle value, const ElementSpec& spec,
                            Element& out) const {
  try {
    children_[i].flatten_node(value, spec, out);
  } catch (Error& error) {
    error.prefix(text("[{}]", kind_ == Kind::kDict ? repr_of(keys_[i].get()) : std::to_string(i)));
    throw;
  }
}

}  // namespace feedline::python
