// Ops between tensors and their bytes.

#include <algorithm>

#include "expr/ops/string_arguments.h"
#include "io/tensor_proto.h"

namespace feedline {
namespace {

// The shape of strings of `length` bytes as values of `dtype`.
Shape raw_shape(const Shape& strings, std::optional<int64_t> length, DType dtype) {
  const auto width = static_cast<int64_t>(size_of(dtype));
  if (length && *length % width != 0) {
    invalid("{} bytes do not make whole {} values, which take {} each", *length, dtype, width);
  }
  return strings.with_inserted(strings.rank(), length ? *length / width : Shape::kUnknown);
}

std::optional<int64_t> fixed_length_of(const IntList& given) {
  given.require_size(1);
  if (!given.is_known()) return std::nullopt;
  if (given.at(0) <= 0) invalid("fixed_length must be positive, got {}", given.at(0));
  return given.at(0);
}

int64_t common_length(std::span<const Bytes> strings) {
  const int64_t length = strings.empty() ? 0 : std::ssize(strings[0].view());
  for (size_t i = 1; i < strings.size(); ++i) {
    if (std::ssize(strings[i].view()) != length) {
      invalid("string {} has {} bytes, but the first has {}; fixed_length pads or cuts them", i,
              strings[i].view().size(), length);
    }
  }
  return length;
}

template <size_t kWidth>
void reverse_each(std::span<char> bytes) {
  for (size_t i = 0; i < bytes.size(); i += kWidth) std::ranges::reverse(bytes.subspan(i, kWidth));
}

void swap_byte_order(std::span<char> bytes, size_t width) {
  if (width == 2) reverse_each<2>(bytes);
  if (width == 4) reverse_each<4>(bytes);
  if (width == 8) reverse_each<8>(bytes);
}

std::vector<ValueInfo> infer_decode_raw(const OpUse& use) {
  require_string(use.dtype(0), "input_bytes");
  const auto dtype = use.attrs.get<DType>("dtype");
  if (dtype == DType::kString) fail(Code::kWrongType, "out_type cannot be string");
  std::optional<int64_t> length;
  if (use.inputs.size() > 1) length = fixed_length_of(IntList(use.input(1), "fixed_length"));
  return one_output(dtype, raw_shape(use.shape(0), length, dtype));
}

Kernel prepare_decode_raw(const OpUse& use) {
  return [dtype = use.attrs.get<DType>("dtype"),
          big_endian = use.attrs.flag("big_endian")](const Call& call) {
    const std::span<const Bytes> strings = call.input(0).values<Bytes>();
    const int64_t length = call.num_inputs() > 1
                               ? fixed_length_of(IntList(call.input(1), "fixed_length")).value_or(0)
                               : common_length(strings);
    Tensor& out = call.output().allocate(dtype, raw_shape(call.input(0).shape(), length, dtype));
    const std::span bytes(out.mutable_data<char>(), out.byte_size());
    for (char* row = bytes.data(); const Bytes& string : strings) {
      const std::string_view kept = string.view().substr(0, length);
      std::fill(std::ranges::copy(kept, row).out, row + length, '\0');
      row += length;
    }
    if (big_endian) swap_byte_order(bytes, size_of(dtype));
    if (dtype == DType::kBool) {
      for (char& byte : bytes) byte = static_cast<char>(byte != 0);
    }
  };
}

std::vector<ValueInfo> infer_parse_tensor(const OpUse& use) {
  require_one_string(use.input(0).spec, "serialized");
  return one_output(use.attrs.get<DType>("dtype"), Shape::unknown());
}

Kernel prepare_parse_tensor(const OpUse& use) {
  return [dtype = use.attrs.get<DType>("dtype")](const Call& call) {
    require_scalar(call.input(0).shape(), "serialized");
    read_tensor_proto(*call.input(0).data<Bytes>(), dtype, call.output());
  };
}

void serialize_tensor(const Call& call) {
  call.output().assign_scalar(write_tensor_proto(call.input(0)));
}

// A wider value becomes a last axis of narrower ones, and the other way round.
Shape bitcast_shape(const Shape& in, DType from, DType to) {
  if (!in.has_rank() || size_of(from) == size_of(to)) return in;
  if (size_of(from) > size_of(to)) {
    return in.with_inserted(in.rank(), static_cast<int64_t>(size_of(from) / size_of(to)));
  }
  const auto parts = static_cast<int64_t>(size_of(to) / size_of(from));
  if (in.rank() == 0 || !Shape{in[in.rank() - 1]}.is_compatible_with({parts})) {
    invalid("from {} to {} the last axis must have {} values, got shape {}", from, to, parts, in);
  }
  return in.without(in.rank() - 1);
}

std::vector<ValueInfo> infer_bitcast(const OpUse& use) {
  const DType from = use.dtype(0);
  const auto to = use.attrs.get<DType>("dtype");
  // Most bytes are no bool.
  if (from == DType::kString || !is_numeric(to)) {
    fail(Code::kWrongType, "cannot take the bits of {} for {}", from, to);
  }
  return one_output(to, bitcast_shape(use.shape(0), from, to));
}

Kernel prepare_bitcast(const OpUse& use) {
  return [to = use.attrs.get<DType>("dtype")](const Call& call) {
    const Tensor& in = call.input(0);
    Tensor& out = call.output().allocate(to, bitcast_shape(in.shape(), in.dtype(), to));
    std::copy_n(in.data(), in.byte_size(), out.mutable_data());
  };
}

const bool kRawOpsRegistered = register_ops({
    {.name = "bitcast", .infer = infer_bitcast, .prepare = prepare_bitcast},
    {.name = "decode_raw",
     .max_inputs = 2,
     .infer = infer_decode_raw,
     .prepare = prepare_decode_raw},
    {.name = "parse_tensor", .infer = infer_parse_tensor, .prepare = prepare_parse_tensor},
    {.name = "serialize_tensor",
     .infer = [](const OpUse&) { return one_output(DType::kString, Shape()); },
     .prepare = always(serialize_tensor)},
});

}  // namespace
}  // namespace feedline
