#include "io/tensor_proto.h"

#include <algorithm>
#include <array>
#include <protozero/pbf_writer.hpp>

#include "base/dtypes.h"
#include "base/limits.h"
#include "base/shapes.h"
#include "io/protobuf.h"

namespace feedline {
namespace {

using protobuf::contents_of;
using protobuf::fields_of;
using protobuf::Wire;

// Field numbers: of TensorProto, of TensorShapeProto, and of its Dim.
constexpr uint32_t kProtoDType = 1;
constexpr uint32_t kProtoShape = 2;
constexpr uint32_t kProtoContent = 4;
constexpr uint32_t kProtoShapeDim = 2;
constexpr uint32_t kProtoShapeUnknownRank = 3;
constexpr uint32_t kProtoDimSize = 1;

// Values are either raw content, or a repeated field that depends on the dtype.
struct ProtoType {
  uint64_t number;
  uint32_t field;
};

// By DType.
constexpr std::array<ProtoType, kNumDTypes> kProtoTypes = {{
    {10, 11},  // bool
    {6, 7},    // int8
    {5, 7},    // int16
    {3, 7},    // int32
    {9, 10},   // int64
    {4, 7},    // uint8
    {17, 7},   // uint16
    {22, 16},  // uint32
    {23, 17},  // uint64
    {19, 13},  // float16
    {14, 13},  // bfloat16
    {1, 5},    // float32
    {2, 6},    // float64
    {7, 8},    // string
}};

const ProtoType& proto_type(DType dtype) { return kProtoTypes[static_cast<size_t>(dtype)]; }

uint64_t varint_field(protozero::pbf_reader& field) {
  if (!field.has_wire_type(Wire::varint)) protobuf::refuse_field(field);
  return field.get_uint64();
}

void add_proto_dims(std::string_view message, Shape& shape) {
  for (protozero::pbf_reader field = fields_of(message); field.next();) {
    if (field.tag() == kProtoShapeDim) {
      int64_t size = 0;
      for (protozero::pbf_reader dim = fields_of(contents_of(field)); dim.next(kProtoDimSize);) {
        size = static_cast<int64_t>(varint_field(dim));
      }
      if (size < 0) invalid("it has a dimension of {}", size);
      shape.push_back(size);
    } else if (field.tag() != kProtoShapeUnknownRank) {
      field.skip();
    } else if (varint_field(field) != 0) {
      invalid("its rank is unknown");
    }
  }
}

struct ProtoHeader {
  uint64_t type = 0;
  Shape shape;
  std::string_view content;
};

ProtoHeader read_proto_header(std::string_view message) {
  ProtoHeader header;
  for (protozero::pbf_reader field = fields_of(message); field.next();) {
    if (field.tag() == kProtoDType) {
      header.type = varint_field(field);
    } else if (field.tag() == kProtoShape) {
      add_proto_dims(contents_of(field), header.shape);
    } else if (field.tag() == kProtoContent) {
      header.content = contents_of(field);
    } else {
      field.skip();
    }
  }
  return header;
}

void require_proto_type(uint64_t number, DType dtype) {
  if (number == proto_type(dtype).number) return;
  const auto* held = std::ranges::find(kProtoTypes, number, &ProtoType::number);
  if (held == kProtoTypes.end()) invalid("its dtype, number {}, is not supported", number);
  invalid("it holds {}, not {}", dtype_from_number(held - kProtoTypes.begin()), dtype);
}

// Strings are all their lengths, and then all their bytes.
void read_string_content(const Bytes& message, std::string_view content, std::span<Bytes> out) {
  const char* lengths = content.data();
  const char* const end = lengths + content.size();
  const char* next = lengths;
  for (size_t i = 0; i < out.size(); ++i) protozero::skip_varint(&next, end);
  for (Bytes& value : out) {
    const uint64_t length = protozero::decode_varint(&lengths, end);
    if (length > static_cast<uint64_t>(end - next)) invalid("its strings are cut short");
    value = message.part({next, length});
    next += length;
  }
  if (next != end) invalid("it has {} bytes after its strings", end - next);
}

void read_proto_content(const Bytes& message, const ProtoHeader& header, DType dtype, Slot& out) {
  const int64_t size = header.shape.num_elements();
  const int64_t bytes = std::ssize(header.content);
  const bool is_string = dtype == DType::kString;
  if (is_string ? bytes < size : bytes != multiply_dims(size, size_of(dtype))) {
    invalid("it has {} bytes for a {}", bytes, TensorSpec{dtype, header.shape});
  }
  Tensor& tensor = out.allocate(dtype, header.shape);
  if (is_string) {
    read_string_content(message, header.content, tensor.mutable_values<Bytes>());
  } else if (dtype == DType::kBool) {
    std::ranges::transform(header.content, tensor.mutable_data<bool>(),
                           [](char byte) { return byte != 0; });
  } else {
    std::memcpy(tensor.mutable_data(), header.content.data(), bytes);
  }
}

// Integers, and the bits of 16-bit floats, are varints.
template <class T>
T from_proto_varint(uint64_t number) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(number);
  } else {
    return {static_cast<uint16_t>(number)};
  }
}

template <class T>
T read_proto_scalar(protozero::pbf_reader& field) {
  if constexpr (std::is_same_v<T, float>) {
    if (!field.has_wire_type(Wire::fixed32)) protobuf::refuse_field(field);
    return field.get_float();
  } else if constexpr (std::is_same_v<T, double>) {
    if (!field.has_wire_type(Wire::fixed64)) protobuf::refuse_field(field);
    return field.get_double();
  } else {
    return from_proto_varint<T>(varint_field(field));
  }
}

// Calls `add` with each value of the current field, which may be packed.
template <class T, class Add>
void read_proto_values(const Bytes& message, protozero::pbf_reader& field, const Add& add) {
  if constexpr (std::is_same_v<T, Bytes>) {
    add(message.part(contents_of(field)));
  } else if (!field.has_wire_type(Wire::length_delimited)) {
    add(read_proto_scalar<T>(field));
  } else if constexpr (std::is_same_v<T, float>) {
    for (const float value : field.get_packed_float()) add(value);
  } else if constexpr (std::is_same_v<T, double>) {
    for (const double value : field.get_packed_double()) add(value);
  } else {
    for (const uint64_t number : field.get_packed_uint64()) add(from_proto_varint<T>(number));
  }
}

// The last value of a list that is too short is repeated, and one that is too long is cut.
template <class T>
void read_proto_list(const Bytes& message, std::span<T> out) {
  size_t count = 0;
  const auto add = [&](T value) {
    if (count < out.size()) out[count++] = std::move(value);
  };
  const uint32_t number = proto_type(kDTypeOf<T>).field;
  for (protozero::pbf_reader field = fields_of(message.view()); field.next(number);) {
    read_proto_values<T>(message, field, add);
  }
  std::ranges::fill(out.subspan(count), count == 0 ? T{} : out[count - 1]);
}

std::string proto_shape(const Shape& shape) {
  std::string message;
  for (const int64_t size : shape) {
    std::string dim;
    if (size != 0) protozero::pbf_writer(dim).add_int64(kProtoDimSize, size);
    protozero::pbf_writer(message).add_message(kProtoShapeDim, dim);
  }
  return message;
}

}  // namespace

Bytes write_tensor_proto(const Tensor& tensor) {
  const bool is_string = tensor.dtype() == DType::kString;
  if (tensor.memory_size() - (is_string ? tensor.byte_size() : 0) > INT32_MAX) {
    fail(Code::kResourceExhausted, "a {} is too large for a protocol buffer, which holds 2 GiB",
         tensor.spec());
  }
  std::string message;
  protozero::pbf_writer out(message);
  out.add_uint64(kProtoDType, proto_type(tensor.dtype()).number);
  out.add_message(kProtoShape, proto_shape(tensor.shape()));
  if (is_string) {
    for (const Bytes& value : tensor.values<Bytes>()) {
      out.add_bytes(proto_type(DType::kString).field, value.view().data(), value.view().size());
    }
  } else if (tensor.size() > 0) {
    out.add_bytes(kProtoContent, tensor.data<char>(), tensor.byte_size());
  }
  return Bytes(message);
}

void read_tensor_proto(const Bytes& message, DType dtype, Slot& out) {
  const ProtoHeader header = in_context("it is not a valid TensorProto", [&] {
    return protobuf::checked([&] { return read_proto_header(message.view()); });
  });
  require_proto_type(header.type, dtype);
  if (!header.content.empty()) {
    protobuf::checked([&] { read_proto_content(message, header, dtype, out); });
    return;
  }
  // A few bytes can ask for one value to be repeated any number of times.
  if (const int64_t size = header.shape.num_elements(); size > std::ssize(message.view())) {
    require_within(Limit::kRecordBytes, multiply_dims(size, size_of(dtype)), "the tensor");
  }
  Tensor& tensor = out.allocate(dtype, header.shape);
  protobuf::checked([&] {
    visit_dtype(dtype, [&]<class T>() { read_proto_list(message, tensor.mutable_values<T>()); });
  });
}

}  // namespace feedline
