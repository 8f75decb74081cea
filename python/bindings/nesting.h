#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bindings/gil.h"
#include "feedline/tensor.h"

namespace feedline::python {

// How an element's flat components are arranged for Python: in tuples, named tuples and dicts, with
// None for nothing. A dict's components are in the order of its sorted keys.
// Any thread may copy or destroy one; the rest needs the GIL.
class Nesting {
 public:
  // A CompositeSpec in `model` stands for several components, and anything else for one.
  explicit Nesting(nb::handle model);

  // Takes the components. They become NumPy's arrays and scalars, or else feedline.Tensors.
  nb::object pack(Element components, bool as_numpy) const;

  // Private copies of what user code gave. Errors say where in `value` the fault is.
  Element flatten(nb::handle value, const ElementSpec& spec) const;
  // A quicker way for the commonest values, into a row of each column. If it returns false, some of
  // that row may be written.
  bool copy_if_plain(nb::handle value, std::span<Tensor> columns, int64_t row) const;

 private:
  enum class Kind : uint8_t { kComponent, kNone, kTuple, kDict, kComposite };

  Nesting() = default;
  void build(nb::handle model, size_t& next_index, int depth);
  nb::object pack_node(Element& components, bool as_numpy) const;
  void flatten_node(nb::handle value, const ElementSpec& spec, Element& out) const;
  void flatten_dict(nb::handle value, const ElementSpec& spec, Element& out) const;
  void flatten_composite(nb::handle value, const ElementSpec& spec, Element& out) const;
  void flatten_child(size_t i, nb::handle value, const ElementSpec& spec, Element& out) const;

  Kind kind_ = Kind::kComponent;
  size_t index_ = 0;                // Of a component.
  SharedObject type_;               // Unless it is a plain tuple or dict. Or a CompositeSpec.
  std::vector<SharedObject> keys_;  // In the model's order, as `children_` are.
  std::vector<Nesting> children_;
};

}  // namespace feedline::python
