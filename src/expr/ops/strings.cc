// Ops that make one value of each string.

#include <farmhash.h>

#include "base/shapes.h"
#include "base/utf8.h"
#include "expr/ops/string_arguments.h"
#include "io/text/encoding.h"
#include "kernels/copy.h"
#include "kernels/strings/split.h"
#include "kernels/strings/to_number.h"
#include "kernels/strings/unicode.h"
#include "kernels/strings/writer.h"

namespace feedline {
namespace {

template <class T, class Function>
void map_strings(const Call& call, const Function& function) {
  const Tensor& strings = call.input(0);
  T* next = call.output().allocate(kDTypeOf<T>, strings.shape()).template mutable_data<T>();
  for (const Bytes& string : strings.values<Bytes>()) *next++ = function(string);
}

bool counts_characters(const Attrs& attrs) {
  const std::string unit = attrs.find_as<std::string>("unit").value_or("BYTE");
  if (unit != "BYTE" && unit != "UTF8_CHAR") {
    invalid("unit must be 'BYTE' or 'UTF8_CHAR', got '{}'", unit);
  }
  return unit != "BYTE";
}

Kernel prepare_string_length(const OpUse& use) {
  return [characters = counts_characters(use.attrs)](const Call& call) {
    map_strings<int32_t>(call, [&](const Bytes& string) {
      const int64_t size = characters ? count_characters(string.view()) : std::ssize(string.view());
      if (size > INT32_MAX) invalid("the length {} does not fit int32", size);
      return static_cast<int32_t>(size);
    });
  };
}

template <LetterCase kWanted>
Kernel prepare_letter_case(const OpUse& use) {
  const std::string encoding = use.attrs.find_as<std::string>("encoding").value_or("");
  if (!encoding.empty() && encoding != kUtf8) {
    invalid("encoding must be '' for ASCII, or 'utf-8', got '{}'", encoding);
  }
  return [append = encoding.empty() ? append_ascii_in_case : append_unicode_in_case,
          writer = StringWriter()](const Call& call) mutable {
    writer.write_each(call.input(0), call.output(),
                      [&](std::string_view in, std::string& out) { append(in, kWanted, out); });
  };
}

void strip_strings(const Call& call) {
  map_strings<Bytes>(
      call, [](const Bytes& string) { return string.part(without_white_ends(string.view())); });
}

Kernel prepare_hash_bucket(const OpUse& use) {
  const auto buckets = use.attrs.get<int64_t>("num_buckets");
  if (buckets < 1) invalid("num_buckets must be positive, got {}", buckets);
  return [buckets](const Call& call) {
    map_strings<int64_t>(call, [&](const Bytes& string) {
      const uint64_t hash = util::Fingerprint64(string.view().data(), string.view().size());
      return static_cast<int64_t>(hash % static_cast<uint64_t>(buckets));
    });
  };
}

std::vector<ValueInfo> infer_to_number(const OpUse& use) {
  const auto dtype = use.attrs.get<DType>("dtype");
  require_parsable(dtype);
  return one_for_each_string(use, dtype);
}

Kernel prepare_to_number(const OpUse& use) {
  return [dtype = use.attrs.get<DType>("dtype")](const Call& call) {
    std::byte* next = call.output().allocate(dtype, call.input(0).shape()).mutable_data();
    for (const Bytes& string : call.input(0).values<Bytes>()) {
      parse_number_as(dtype, string.view(), next);
      next += size_of(dtype);
    }
  };
}

std::string_view substring(std::string_view whole, int64_t position, int64_t length,
                           bool characters) {
  const int64_t size = characters ? count_characters(whole) : std::ssize(whole);
  if (position < -size || position > size) {
    invalid("pos {} lies outside {}, whose length is {}", position, excerpt(whole), size);
  }
  if (position < 0) position += size;
  if (!characters) return whole.substr(position, length < 0 ? whole.size() : length);
  const std::string_view rest = whole.substr(offset_of_character(whole, position));
  // In TensorFlow a negative length gives all the rest in bytes, but nothing in characters.
  return rest.substr(0, offset_of_character(rest, std::max<int64_t>(length, 0)));
}

Shape substr_shape(const Shape& strings, const Shape& positions, const Shape& lengths) {
  return broadcast_shapes(strings, broadcast_shapes(positions, lengths));
}

std::vector<ValueInfo> infer_substr(const OpUse& use) {
  require_strings(use.dtype(0));
  require_integers(use.dtype(1), "pos");
  require_integers(use.dtype(2), "len");
  counts_characters(use.attrs);
  return one_output(DType::kString, substr_shape(use.shape(0), use.shape(1), use.shape(2)));
}

Kernel prepare_substr(const OpUse& use) {
  return [characters = counts_characters(use.attrs),
          writer = StringWriter()](const Call& call) mutable {
    const Shape shape =
        substr_shape(call.input(0).shape(), call.input(1).shape(), call.input(2).shape());
    std::array<Tensor, 3> spread;  // Those that have neither one value nor the whole shape.
    for (size_t i = 0; i < spread.size(); ++i) {
      if (call.input(i).size() == 1 || call.input(i).shape() == shape) continue;
      spread[i] = Tensor(call.input(i).dtype(), shape);
      broadcast_into(call.input(i), spread[i]);
    }
    const Tensor& strings = spread[0] ? spread[0] : call.input(0);
    const Tensor& positions = spread[1] ? spread[1] : call.input(1);
    const Tensor& lengths = spread[2] ? spread[2] : call.input(2);
    writer.clear();
    for (int64_t i = 0, size = shape.num_elements(); i < size; ++i) {
      const auto at = [i](const Tensor& tensor) { return tensor.size() == 1 ? 0 : i; };
      writer.add(substring(strings.data<Bytes>()[at(strings)].view(),
                           integer_at(positions, at(positions)), integer_at(lengths, at(lengths)),
                           characters));
    }
    writer.write(shape, call.output());
  };
}

Op each_string_op(std::string_view name, DType dtype,
                  const std::function<Kernel(const OpUse&)>& prepare) {
  const auto infer = [dtype, prepare](const OpUse& use) {
    prepare(use);  // It checks the attributes.
    return one_for_each_string(use, dtype);
  };
  return {.name = name, .infer = infer, .prepare = prepare};
}

const bool kStringOpsRegistered = register_ops({
    each_string_op("string_length", DType::kInt32, prepare_string_length),
    each_string_op("string_lower", DType::kString, prepare_letter_case<LetterCase::kLower>),
    each_string_op("string_upper", DType::kString, prepare_letter_case<LetterCase::kUpper>),
    each_string_op("string_strip", DType::kString, always(strip_strings)),
    each_string_op("to_hash_bucket_fast", DType::kInt64, prepare_hash_bucket),
    {"to_number", 1, 1, 0, infer_to_number, prepare_to_number},
    {"substr", 3, 3, 0, infer_substr, prepare_substr},
});

}  // namespace
}  // namespace feedline
