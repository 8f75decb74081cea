#include "io/json/json_field.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/dtypes.h"
#include "base/fail.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace feedline {
namespace {

// Tables with gaps write their integers as "3.0", so that is one too.
template <Integer T>
std::optional<T> json_integer(std::string_view number) {
  T value{};
  const auto [end, fault] = std::from_chars(number.data(), number.data() + number.size(), value);
  const std::string_view rest = number.substr(end - number.data());
  if (fault != std::errc() || rest.find_first_not_of(".0") != std::string_view::npos) return {};
  return value;
}

// Nothing for a number that is too large.
template <class T>
std::optional<T> json_float(std::string_view number) {
  T value{};
  fast_float::from_chars(number.data(), number.data() + number.size(), value);
  if (std::isinf(value) && !number.ends_with("Infinity")) return {};
  return value;
}

bool is_rounded(std::string_view digits, double value) {
  return std::abs(value) >= 0x1p53 && text("{:.0f}", value) != digits;
}

}  // namespace

JsonFieldReader::JsonFieldReader(Field field) : field_(std::move(field)) {
  if (is_half(field_.spec.dtype)) {
    fail(Code::kWrongType, "{} cannot be {}; read float32, and cast it", excerpt(field_.name()),
         field_.spec.dtype);
  }
  dims_.resize(field_.spec.shape.rank());
}

template <class T>
T JsonFieldReader::convert(const JsonValue& value) const {
  using Kind = JsonValue::Kind;
  const bool is_number = value.kind == Kind::kInteger || value.kind == Kind::kFloat;
  std::optional<T> result;
  if constexpr (std::is_same_v<T, Bytes>) {
    if (value.kind == Kind::kString || !field_.is_inferred) result = Bytes(value.text);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (value.kind == Kind::kBool) result = value.text == "true";
  } else if constexpr (Integer<T>) {
    if (is_number) result = json_integer<T>(value.text);
  } else if constexpr (std::is_floating_point_v<T>) {
    if (is_number) result = json_float<T>(value.text);
    const bool must_be_exact = field_.is_inferred && value.kind == Kind::kInteger;
    if (result && must_be_exact && is_rounded(value.text, *result)) result.reset();
  }
  if (!result) refuse(value);
  return *std::move(result);
}

void JsonFieldReader::read(const JsonValue& line, Slot& out) {
  for (size_t axis = 0; axis < dims_.size(); ++axis) dims_[axis] = field_.spec.shape[axis];
  values_.clear();
  gather(&line, 0, 0);
  // The lists inside an empty list have no length.
  for (int64_t& dim : dims_) dim = std::max<int64_t>(dim, 0);
  Tensor& tensor = out.allocate(field_.spec.dtype, Shape(dims_));
  visit_dtype(field_.spec.dtype, [&]<class T>() {
    T* next = tensor.mutable_data<T>();
    for (const JsonValue* value : values_) {
      *next++ = value ? convert<T>(*value) : *reinterpret_cast<const T*>(field_.missing_value());
    }
  });
}

void JsonFieldReader::gather(const JsonValue* value, size_t keys, size_t axis) {
  using Kind = JsonValue::Kind;
  if (!value || value->kind == Kind::kNull) {
    gather_missing(axis);
  } else if (value->kind == Kind::kList && axis < dims_.size()) {
    set_length(axis, value->size);
    value->for_each_child([&](const JsonValue& item) { gather(&item, keys, axis + 1); });
  } else if (value->kind == Kind::kObject && keys < field_.path.size()) {
    gather(value->find(field_.path[keys]), keys + 1, axis);
  } else if (value->kind < Kind::kList && keys == field_.path.size() && axis == dims_.size()) {
    values_.push_back(value);
  } else {
    refuse(*value);
  }
}

// A missing list is empty, unless the spec gives it a length.
void JsonFieldReader::gather_missing(size_t axis) {
  if (!field_.is_inferred) field_.missing_value();
  if (axis == dims_.size()) {
    values_.push_back(nullptr);
    return;
  }
  const int64_t length = std::max<int64_t>(field_.spec.shape[axis], 0);
  set_length(axis, length);
  require_within(Limit::kRecordBytes, (values_.size() + length) * sizeof(int64_t), "the default");
  for (int64_t i = 0; i < length; ++i) gather_missing(axis + 1);
}

void JsonFieldReader::set_length(size_t axis, int64_t length) {
  if (dims_[axis] < 0) dims_[axis] = length;
  if (dims_[axis] == length) return;
  if (field_.spec.shape[axis] < 0) field_.refuse_uneven(dims_[axis], length);
  invalid("{} is to be {}, but has a list of {} here", excerpt(field_.name()), field_.spec, length);
}

void JsonFieldReader::refuse(const JsonValue& value) const {
  const std::string name = excerpt(field_.name());
  std::string found(describe(value.kind));
  if (value.kind < JsonValue::Kind::kList) found += ", " + excerpt(value.text);
  if (!field_.is_inferred) invalid("{} is to be {}, but here is {}", name, field_.spec, found);
  invalid(
      "{} was taken for {} from the first lines, but here is {}; give dtype={{{}: ...}}, or a "
      "larger sample_bytes=",
      name, field_.spec, found, name);
}

}  // namespace feedline
