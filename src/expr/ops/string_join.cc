// Ops that make one string of several.

#include <algorithm>

#include "expr/ops/ragged_arguments.h"
#include "expr/ops/string_arguments.h"
#include "kernels/copy.h"
#include "kernels/strings/writer.h"

namespace feedline {
namespace {

// Adds the string that joins `piece(0)` to `piece(count - 1)`.
template <class Piece>
void add_joined(int64_t count, std::string_view separator, StringWriter& writer,
                const Piece& piece) {
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) writer.text() += separator;
    writer.text() += piece(i);
  }
  writer.end_string();
}

// Joining along an empty axis can give any number of strings, so their room is checked first.
void claim_results(const Call& call, const Tensor& strings, const Shape& shape) {
  if (shape.num_elements() > strings.size()) call.output().allocate(DType::kString, shape);
}

// `write(call, writer)` adds the strings, and returns their shape.
template <class Write>
Kernel string_writing_kernel(Write write) {
  return [write = std::move(write), writer = StringWriter()](const Call& call) mutable {
    writer.clear();
    const Shape shape = write(call, writer);
    writer.write(shape, call.output());
  };
}

// Scalars go with any shape. An unknown rank may be that of a scalar.
Shape string_join_shape(const Shape& a, const Shape& b) {
  if (a.rank() == 0 || b.rank() == 0) return a.rank() == 0 ? b : a;
  if (!a.is_compatible_with(b)) invalid("the inputs have shapes {} and {}", a, b);
  return merge_shapes(a, b);
}

// The inputs are the separator and the tensors.
std::vector<ValueInfo> infer_string_join(const OpUse& use) {
  require_one_string(use.input(0).spec, "separator");
  Shape shape;
  for (size_t i = 1; i < use.inputs.size(); ++i) {
    require_strings(use.dtype(i), "the inputs");
    shape = string_join_shape(shape, use.shape(i));
  }
  return one_output(DType::kString, shape);
}

Shape join_strings(const Call& call, StringWriter& writer) {
  const std::string_view separator = one_string(call.input(0), "separator");
  Shape shape;
  for (size_t i = 1; i < call.num_inputs(); ++i) {
    shape = string_join_shape(shape, call.input(i).shape());
  }
  for (int64_t at = 0, size = shape.num_elements(); at < size; ++at) {
    add_joined(static_cast<int64_t>(call.num_inputs()) - 1, separator, writer, [&](int64_t i) {
      const Tensor& input = call.input(i + 1);
      return input.data<Bytes>()[input.shape().rank() == 0 ? 0 : at].view();
    });
  }
  return shape;
}

// What reduce_join does with a tensor of known rank. The first axis that is listed varies fastest.
struct JoinedAxes {
  Shape result;
  std::vector<int> order;  // The axes that stay, and then those that go, slowest first.

  JoinedAxes(const Shape& shape, const IntList* axes, bool keepdims) {
    std::vector<int> joined;
    for (int i = 0; i < (axes ? axes->size() : shape.rank()); ++i) {
      const int axis = axes ? resolve_axis(axes->at(axes->size() - 1 - i), shape.rank()) : i;
      if (std::ranges::count(joined, axis) > 0) invalid("axis {} is listed twice", axis);
      joined.push_back(axis);
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const bool stays = std::ranges::count(joined, axis) == 0;
      if (stays) order.push_back(axis);
      if (stays || keepdims) result.push_back(stays ? shape[axis] : 1);
    }
    order.insert(order.end(), joined.begin(), joined.end());
  }
};

// The inputs are the strings, the separator, and the axes unless all are joined.
std::vector<ValueInfo> infer_reduce_join(const OpUse& use) {
  require_strings(use.dtype(0));
  require_one_string(use.input(1).spec, "separator");
  const bool keepdims = use.attrs.flag("keepdims");
  const Shape& shape = use.shape(0);
  std::optional<IntList> axes;
  if (use.inputs.size() > 2) axes.emplace(use.input(2), "axis");
  if (!shape.has_rank()) return one_output(DType::kString, axes || keepdims ? shape : Shape());
  if (axes && !axes->is_known()) {
    return one_output(DType::kString, Shape::unknown(keepdims ? shape.rank() : -1));
  }
  return one_output(DType::kString, JoinedAxes(shape, axes ? &*axes : nullptr, keepdims).result);
}

Kernel prepare_reduce_join(const OpUse& use) {
  return string_writing_kernel(
      [keepdims = use.attrs.flag("keepdims")](const Call& call, StringWriter& writer) {
        const std::string_view separator = one_string(call.input(1), "separator");
        std::optional<IntList> axes;
        if (call.num_inputs() > 2) axes.emplace(call.input(2), "axis");
        const Tensor& strings = call.input(0);
        const JoinedAxes plan(strings.shape(), axes ? &*axes : nullptr, keepdims);
        claim_results(call, strings, plan.result);
        Tensor moved;
        if (!std::ranges::is_sorted(plan.order)) {
          Shape shape;
          for (const int axis : plan.order) shape.push_back(strings.shape()[axis]);
          moved = Tensor(DType::kString, shape);
          transpose_into(strings, plan.order, moved);
        }
        const auto* next = (moved ? moved : strings).data<Bytes>();
        const int64_t results = plan.result.num_elements();
        for (int64_t at = 0; at < results; ++at) {
          add_joined(strings.size() / results, separator, writer,
                     [&](int64_t) { return (next++)->view(); });
        }
        return plan.result;
      });
}

// The inputs are a ragged tensor and the separator.
std::vector<ValueInfo> infer_join_rows(const OpUse& use) {
  const RaggedInfo ragged = RaggedInfo::of(use);
  require_strings(use.dtype(0));
  require_one_string(use.input(2).spec, "separator");
  return one_output(DType::kString, ragged.item.shape.with_inserted(0, ragged.rows));
}

Shape join_string_rows(const Call& call, StringWriter& writer) {
  const Ragged ragged = ragged_input(call);
  const std::string_view separator = one_string(call.input(2), "separator");
  const Shape item = ragged.values().shape().without(0);
  const int64_t stride = item.num_elements();
  const Shape result = item.with_inserted(0, ragged.rows());
  claim_results(call, ragged.values(), result);
  for (int64_t row = 0; row < ragged.rows(); ++row) {
    const Bytes* first = ragged.values().data<Bytes>() + (ragged.row(row).first * stride);
    for (int64_t at = 0; at < stride; ++at) {
      add_joined(ragged.row(row).count, separator, writer,
                 [&](int64_t i) { return first[(i * stride) + at].view(); });
    }
  }
  return result;
}

// The inputs are a ragged tensor, the separator, and the left and right padding. Attribute
// "padding" is how often they are repeated at most: no n-gram is all padding on one side.
class Ngrams {
 public:
  explicit Ngrams(const Attrs& attrs)
      : widths_(attrs.get<std::vector<int64_t>>("widths")),
        padding_(attrs.find_as<int64_t>("padding").value_or(0)),
        keeps_short_(attrs.flag("preserve_short_sequences")) {
    constexpr int64_t kWidestNgram = 1 << 10;
    const auto is_usable = [](int64_t width) { return width >= 1 && width <= kWidestNgram; };
    if (widths_.empty() || !std::ranges::all_of(widths_, is_usable)) {
      invalid("ngram_width must be from 1 to {}, got [{}]", kWidestNgram, join(widths_));
    }
    if (padding_ < 0 || padding_ > kWidestNgram) {
      invalid("padding_width goes up to {}, got {}", kWidestNgram, padding_);
    }
  }

  Shape operator()(const Call& call, StringWriter& writer) const {
    const Ragged ragged = ragged_input(call);
    vector_length(ragged.values().shape(), "the values");
    auto* splits =
        call.output(1).allocate(DType::kInt64, {ragged.rows() + 1}).mutable_data<int64_t>();
    splits[0] = 0;
    for (int64_t row = 0; row < ragged.rows(); ++row) {
      const RaggedRun words = ragged.row(row);
      for (const int64_t width : widths_) add(call, words, width, writer);
      if (keeps_short_ && words.count > 0 && writer.count() == splits[row]) {
        add(call, words, words.count + (2 * padding_), writer);
      }
      splits[row + 1] = writer.count();
    }
    return {writer.count()};
  }

 private:
  void add(const Call& call, const RaggedRun& words, int64_t width, StringWriter& writer) const {
    const int64_t padding = std::min(padding_, width - 1);
    for (int64_t first = -padding; first + width <= words.count + padding; ++first) {
      add_joined(width, one_string(call.input(2), "separator"), writer, [&](int64_t i) {
        const int64_t at = first + i;
        if (at < 0 || at >= words.count) return one_string(call.input(at < 0 ? 3 : 4), "padding");
        return words.source->data<Bytes>()[words.first + at].view();
      });
    }
  }

  std::vector<int64_t> widths_;
  int64_t padding_;
  bool keeps_short_;
};

std::vector<ValueInfo> infer_ngrams(const OpUse& use) {
  [[maybe_unused]] const Ngrams checked(use.attrs);
  require_strings(use.dtype(0));
  vector_length(use.shape(0), "the values");
  require_one_string(use.input(2).spec, "separator");
  for (const size_t i : {3, 4}) require_one_string(use.input(i).spec, "each of pad_values");
  return RaggedInfo{{DType::kString, Shape()}, RaggedInfo::of(use).rows}.outputs();
}

const bool kStringJoinOpsRegistered = register_ops({
    {"string_join", 1, Op::kAnyNumber, 0, infer_string_join,
     [](const OpUse&) { return string_writing_kernel(join_strings); }},
    {"reduce_join", 2, 3, 0, infer_reduce_join, prepare_reduce_join},
    {"join_rows", 3, 3, 0, infer_join_rows,
     [](const OpUse&) { return string_writing_kernel(join_string_rows); }},
    {"ngrams", 5, 5, 0, infer_ngrams,
     [](const OpUse& use) { return string_writing_kernel(Ngrams(use.attrs)); }},
});

}  // namespace
}  // namespace feedline
