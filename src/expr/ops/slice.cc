// Ops that take a regular part of a tensor. They copy it, so that it does not keep the whole alive.

#include <algorithm>
#include <bit>

#include "expr/ops/arguments.h"
#include "expr/picture_step.h"
#include "kernels/copy.h"

namespace feedline {
namespace {

struct Selection {
  Shape shape;
  Strides strides;  // Meaningful only when everything is known.
};

void copy_selection(const Call& call, const Selection& selection) {
  const Tensor& in = call.input(0);
  copy_box(selection.shape, in, selection.strides,
           call.output().allocate(in.dtype(), selection.shape),
           Strides::row_major(selection.shape));
}

Strides strides_if_static(const Shape& shape) {
  return shape.is_static() && shape.num_elements() > 0 ? Strides::row_major(shape) : Strides();
}

Selection select_box(const Shape& known, const IntList& begin, const IntList& size) {
  const Shape in = known.has_rank() ? known : Shape::unknown(std::max(begin.size(), size.size()));
  begin.require_size(in.rank());
  size.require_size(in.rank());
  Selection selection{Shape::unknown(in.rank()), strides_if_static(in)};
  for (int axis = 0; axis < in.rank(); ++axis) {
    const std::optional<int64_t> first = begin.size() < 0 ? std::nullopt : begin[axis];
    const std::optional<int64_t> count = size.size() < 0 ? std::nullopt : size[axis];
    const int64_t dim = in[axis] == Shape::kUnknown ? INT64_MAX : in[axis];
    const int64_t start = first.value_or(0);
    if (start < 0 || start > dim || count.value_or(0) < -1 || count.value_or(0) > dim - start) {
      invalid("begin {} and size {} do not fit shape {}", begin, size, in);
    }
    if (count != -1) {
      selection.shape[axis] = count.value_or(Shape::kUnknown);
    } else if (first && in[axis] != Shape::kUnknown) {
      selection.shape[axis] = dim - start;
    }
    selection.strides.offset += start * selection.strides.steps[axis];
  }
  return selection;
}

// Python's subscripts. Attribute "pattern" has a character for each: 'i' is an index, 'n' a new
// axis, 'e' the ellipsis, and a digit is a slice whose bits 1, 2 and 4 say whether it has a start,
// a stop and a step. The scalars that they need follow the tensor as inputs.
class Subscripts {
 public:
  explicit Subscripts(const OpUse& use) : pattern_(use.attrs.get<std::string>("pattern")) {
    size_t scalars = 0;
    for (const char kind : pattern_) {
      const bool is_slice = kind >= '0' && kind <= '7';
      if (!is_slice && kind != 'i' && kind != 'n' && kind != 'e') invalid("bad pattern");
      if (is_slice || kind == 'i') ++num_axes_;
      scalars += is_slice ? std::popcount(static_cast<unsigned>(kind - '0')) : int{kind == 'i'};
    }
    const auto ellipses = std::ranges::count(pattern_, 'e');
    if (ellipses > 1) invalid("there can be one ellipsis at most");
    if (ellipses == 0) pattern_ += 'e';
    if (scalars + 1 != use.inputs.size()) invalid("the pattern needs {} scalars", scalars);
  }

  // `next()` gives each scalar in turn, or nothing if it is not known.
  template <class Next>
  Selection select(const Shape& in, Next next) const {
    if (!in.has_rank()) return {Shape::unknown(), {}};
    if (num_axes_ > in.rank()) invalid("{} subscripts are too many for shape {}", num_axes_, in);
    const Strides whole = strides_if_static(in);
    Selection out;
    const auto keep = [&](int64_t count, int64_t step) {
      out.shape.push_back(count);
      out.strides.steps[out.shape.rank() - 1] = step;
    };
    int axis = 0;
    for (const char kind : pattern_) {
      if (kind == 'n') {
        keep(1, 0);
      } else if (kind == 'e') {
        for (int i = num_axes_; i < in.rank(); ++i, ++axis) keep(in[axis], whole.steps[axis]);
      } else if (kind == 'i') {
        out.strides.offset += resolve_index(next(), in, axis) * whole.steps[axis];
        ++axis;
      } else {
        const Range range = resolve_slice(kind - '0', next, in[axis]);
        out.strides.offset += range.start * whole.steps[axis];
        keep(range.count, range.step * whole.steps[axis]);
        ++axis;
      }
    }
    return out;
  }

  bool keeps_axes() const { return pattern_.find_first_of("in") == std::string::npos; }

  // select(), for a pattern that keeps_axes() and a rank that it fits.
  template <class Next>
  void narrow(imaging::Picture& picture, Next next) const {
    int axis = 0;
    for (const char kind : pattern_) {
      if (kind == 'e') {
        axis += picture.shape().rank() - num_axes_;
        continue;
      }
      const Range range = resolve_slice(kind - '0', next, picture.shape()[axis]);
      picture.stride(axis++, range.start, range.count, range.step);
    }
  }

 private:
  struct Range {
    int64_t start = 0;
    int64_t count = Shape::kUnknown;
    int64_t step = 0;
  };

  static int64_t resolve_index(std::optional<int64_t> index, const Shape& in, int axis) {
    if (!index || in[axis] == Shape::kUnknown) return 0;
    if (*index < -in[axis] || *index >= in[axis]) {
      invalid("index {} is out of range for axis {} of shape {}", *index, axis, in);
    }
    return *index < 0 ? *index + in[axis] : *index;
  }

  template <class Next>
  static Range resolve_slice(int parts, Next& next, int64_t dim) {
    const std::optional<int64_t> start = (parts & 1) != 0 ? next() : 0;
    const std::optional<int64_t> stop = (parts & 2) != 0 ? next() : 0;
    const std::optional<int64_t> step = (parts & 4) != 0 ? next() : 1;
    if (step == 0) invalid("a slice's step cannot be 0");
    if (!start || !stop || !step || dim == Shape::kUnknown) return {};
    const int64_t low = *step > 0 ? 0 : -1;
    const int64_t high = dim + low;
    const auto bound = [&](int64_t i) { return std::clamp(i < 0 ? i + dim : i, low, high); };
    const int64_t from_default = *step > 0 ? low : high;
    const int64_t first = (parts & 1) != 0 ? bound(*start) : from_default;
    const int64_t end = (parts & 2) != 0 ? bound(*stop) : low + high - from_default;
    const int64_t stride = std::clamp(*step, -dim - 1, dim + 1);
    const int64_t distance = stride > 0 ? end - first : first - end;
    if (distance <= 0) return {.count = 0};
    return {.start = first, .count = ((distance - 1) / std::abs(stride)) + 1, .step = stride};
  }

  std::string pattern_;
  int num_axes_ = 0;
};

std::vector<ValueInfo> infer_index(const OpUse& use) {
  for (size_t i = 1; i < use.inputs.size(); ++i) {
    require_integers(use.dtype(i), "subscripts");
    require_scalar(use.shape(i), "a subscript");
  }
  size_t taken = 0;
  bool all_known = true;
  const Selection selection = Subscripts(use).select(use.shape(0), [&] {
    const Hints hints = hints_of(use.input(++taken));
    const std::optional<int64_t> value = hints.empty() ? std::nullopt : hints[0];
    all_known = all_known && value;
    return value;
  });
  // This is what makes shape(x)[0] a constant where that dimension is static.
  Hints hints;
  const Hints& source = use.input(0).hints;
  if (all_known && !source.empty() && selection.shape.rank() <= 1) {
    for (int64_t i = 0; i < selection.shape.num_elements(); ++i) {
      hints.push_back(source[selection.strides.offset + (i * selection.strides.steps[0])]);
    }
  }
  return one_output(use.dtype(0), selection.shape, hints);
}

// Constant arguments select the same part of every tensor of one shape, so that is worked out once.
template <class Select>
Kernel selecting(const OpUse& use, const Select& select) {
  const bool fixed = std::all_of(use.inputs.begin() + 1, use.inputs.end(), [](const ValueInfo* in) {
    return static_cast<bool>(in->constant);
  });
  return [=, shape = Shape::unknown(), selection = Selection()](const Call& call) mutable {
    if (!fixed || shape != call.input(0).shape()) {
      selection = select(call);
      shape = call.input(0).shape();
    }
    copy_selection(call, selection);
  };
}

auto subscript_reader(const Call& call) {
  return [&call, taken = size_t{0}]() mutable {
    const Tensor& scalar = call.input(++taken);
    require_scalar(scalar.shape(), "a subscript");
    return std::optional(integer_at(scalar));
  };
}

Kernel prepare_index(const OpUse& use) {
  return selecting(use, [subscripts = Subscripts(use)](const Call& call) {
    return subscripts.select(call.input(0).shape(), subscript_reader(call));
  });
}

PictureStep index_step(const OpUse& use) {
  const Subscripts subscripts(use);
  if (!subscripts.keeps_axes()) return {};
  return [subscripts](imaging::Picture& picture, const Call& call) {
    subscripts.narrow(picture, subscript_reader(call));
  };
}

std::vector<ValueInfo> infer_slice(const OpUse& use) {
  const Selection selection =
      select_box(use.shape(0), IntList(use.input(1), "begin"), IntList(use.input(2), "size"));
  return one_output(use.dtype(0), selection.shape);
}

Kernel prepare_slice(const OpUse& use) {
  return selecting(use, [](const Call& call) {
    return select_box(call.input(0).shape(), IntList(call.input(1), "begin"),
                      IntList(call.input(2), "size"));
  });
}

PictureStep slice_step(const OpUse& /*use*/) {
  return [](imaging::Picture& picture, const Call& call) {
    const IntList begin(call.input(1), "begin");
    const Shape box = select_box(picture.shape(), begin, IntList(call.input(2), "size")).shape;
    for (int axis = 0; axis < box.rank(); ++axis) picture.stride(axis, begin.at(axis), box[axis]);
  };
}

const bool kSliceStepsRegistered =
    register_picture_steps({{"slice", slice_step}, {"index", index_step}});

const bool kSliceOpsRegistered = register_ops({
    {.name = "slice",
     .min_inputs = 3,
     .max_inputs = 3,
     .infer = infer_slice,
     .prepare = prepare_slice},
    {.name = "index", .max_inputs = Op::kAnyNumber, .infer = infer_index, .prepare = prepare_index},
});

}  // namespace
}  // namespace feedline
