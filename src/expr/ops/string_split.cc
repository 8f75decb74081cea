// Ops that make a row of each string of a scalar or a vector. They give values and row splits.

#include "base/shapes.h"
#include "base/utf8.h"
#include "expr/ops/string_arguments.h"
#include "kernels/strings/split.h"
#include "kernels/strings/unicode.h"
#include "kernels/strings/writer.h"

namespace feedline {
namespace {

// With the attribute "one_row", the input is a scalar. Otherwise it is a vector.
void require_splittable(const Shape& shape, bool one_row) {
  if (shape.is_compatible_with(Shape::unknown(one_row ? 0 : 1))) return;
  if (shape.rank() == 0) {
    invalid("tracing did not know that the input is a scalar; ensure_shape(text, []) tells it");
  }
  fail(Code::kUnimplemented,
       "splitting strings of shape {} needs more than one ragged dimension; reshape them to a "
       "vector",
       shape);
}

std::vector<ValueInfo> rows_of_strings(const OpUse& use, DType dtype) {
  require_strings(use.dtype(0));
  require_splittable(use.shape(0), use.attrs.flag("one_row"));
  return {{.spec = {dtype, Shape::unknown(1)}},
          {.spec = {DType::kInt64, {add_dims(use.shape(0).num_elements(), 1)}}}};
}

// Writes the row splits. `add_row(string)` returns how many values there are so far.
template <class AddRow>
std::span<const int64_t> make_rows(const Call& call, bool one_row, const AddRow& add_row) {
  const Tensor& strings = call.input(0);
  require_splittable(strings.shape(), one_row);
  const std::span<int64_t> splits =
      call.output(1).allocate(DType::kInt64, {strings.size() + 1}).mutable_values<int64_t>();
  splits[0] = 0;
  for (int64_t row = 0; row < strings.size(); ++row) {
    splits[row + 1] = add_row(strings.data<Bytes>()[row].view());
  }
  return splits;
}

// The pieces share the memory of their strings. `cut(call, string, pieces)` appends those of one.
template <class Cut>
Kernel cutting_kernel(const OpUse& use, Cut cut) {
  constexpr size_t kMostKeptPieces = size_t{1} << 16;
  return [cut, one_row = use.attrs.flag("one_row"),
          pieces = std::vector<std::string_view>()](const Call& call) mutable {
    pieces.clear();
    const std::span<const int64_t> splits = make_rows(call, one_row, [&](std::string_view string) {
      cut(call, string, pieces);
      return std::ssize(pieces);
    });
    auto* out = call.output().allocate(DType::kString, {splits.back()}).mutable_data<Bytes>();
    for (size_t row = 0; row + 1 < splits.size(); ++row) {
      share_pieces(call.input(0).data<Bytes>()[row], {out + splits[row], out + splits[row + 1]},
                   [&](size_t i) { return pieces[splits[row] + i]; });
    }
    if (pieces.size() > kMostKeptPieces) pieces = std::vector<std::string_view>();
  };
}

std::vector<ValueInfo> infer_string_split(const OpUse& use) {
  require_one_string(use.input(1).spec, "sep");
  return rows_of_strings(use, DType::kString);
}

Kernel prepare_string_split(const OpUse& use) {
  const int64_t max_splits = use.attrs.find_as<int64_t>("maxsplit").value_or(-1);
  return cutting_kernel(use, [max_splits](const Call& call, std::string_view string, auto& pieces) {
    split_text(string, one_string(call.input(1), "sep"), max_splits, pieces);
  });
}

Kernel prepare_bytes_split(const OpUse& use) {
  return cutting_kernel(use, [](const Call&, std::string_view string, auto& pieces) {
    for (const char& byte : string) pieces.emplace_back(&byte, 1);
  });
}

class CharacterReader {
 public:
  explicit CharacterReader(const Attrs& attrs)
      : replaces_controls_(attrs.flag("replace_control_characters")) {
    const std::string errors = attrs.find_as<std::string>("errors").value_or("replace");
    is_strict_ = errors == "strict";
    drops_ = errors == "ignore";
    if (!is_strict_ && !drops_ && errors != "replace") {
      invalid("errors must be 'strict', 'replace' or 'ignore', got '{}'", errors);
    }
    const int64_t code = attrs.find_as<int64_t>("replacement_char").value_or(0xFFFD);
    if (!is_unicode_scalar(code)) invalid("replacement_char {} is not a character", code);
    replacement_ = static_cast<int32_t>(code);
  }

  template <class Visit>
  void read(std::string_view string, const Visit& visit) const {
    for (std::string_view rest = string; !rest.empty();) {
      const size_t offset = string.size() - rest.size();
      const int32_t code = take_character(rest);
      if (code == kMalformed && is_strict_) {
        invalid("{} is not valid UTF-8 at byte {}", excerpt(string), offset);
      }
      if (code != kMalformed && (code >= ' ' || !replaces_controls_)) {
        visit(code);
      } else if (!drops_) {
        visit(replacement_);
      }
    }
  }

 private:
  bool replaces_controls_;
  bool is_strict_;
  bool drops_;
  int32_t replacement_;
};

Kernel prepare_unicode_split(const OpUse& use) {
  return [reader = CharacterReader(use.attrs), one_row = use.attrs.flag("one_row"),
          writer = StringWriter()](const Call& call) mutable {
    writer.clear();
    make_rows(call, one_row, [&](std::string_view string) {
      reader.read(string, [&](int32_t code) {
        append_character(code, writer.text());
        writer.end_string();
      });
      return writer.count();
    });
    writer.write({writer.count()}, call.output());
  };
}

Kernel prepare_unicode_decode(const OpUse& use) {
  return [reader = CharacterReader(use.attrs), one_row = use.attrs.flag("one_row"),
          codes = std::vector<int32_t>()](const Call& call) mutable {
    codes.clear();
    make_rows(call, one_row, [&](std::string_view string) {
      reader.read(string, [&](int32_t code) { codes.push_back(code); });
      return std::ssize(codes);
    });
    Tensor& out = call.output().allocate(DType::kInt32, {std::ssize(codes)});
    std::ranges::copy(codes, out.mutable_data<int32_t>());
  };
}

Op character_op(std::string_view name, DType dtype, Kernel (*prepare)(const OpUse&)) {
  const auto infer = [dtype, prepare](const OpUse& use) {
    prepare(use);  // It checks the attributes.
    return rows_of_strings(use, dtype);
  };
  return {.name = name, .infer = infer, .prepare = prepare};
}

const bool kStringSplitOpsRegistered = register_ops({
    {"string_split", 2, 2, 0, infer_string_split, prepare_string_split},
    character_op("bytes_split", DType::kString, prepare_bytes_split),
    character_op("unicode_split", DType::kString, prepare_unicode_split),
    character_op("unicode_decode", DType::kInt32, prepare_unicode_decode),
});

}  // namespace
}  // namespace feedline
