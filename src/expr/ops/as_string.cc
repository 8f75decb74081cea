// The op that writes values as text, as printf does in the C locale.

#include <fmt/printf.h>

#include "base/dtypes.h"
#include "expr/ops/arguments.h"
#include "kernels/half.h"
#include "kernels/strings/writer.h"

namespace feedline {
namespace {

// What printf would be given, such as "%08.3f".
std::string printf_format_of(const Attrs& attrs, DType dtype) {
  constexpr int64_t kWidest = 1 << 16;
  const int64_t precision = attrs.find_as<int64_t>("precision").value_or(-1);
  const int64_t width = attrs.find_as<int64_t>("width").value_or(-1);
  const std::string fill = attrs.find_as<std::string>("fill").value_or("");
  const bool scientific = attrs.flag("scientific");
  const bool shortest = attrs.flag("shortest");
  if (!is_floating(dtype) && (precision >= 0 || scientific || shortest)) {
    invalid("precision, scientific and shortest are for floats, got {}", dtype);
  }
  if (scientific && shortest) invalid("give either scientific or shortest");
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
    invalid("fill must be one of ' ', '+', '-', '0' and '#', got '{}'", fill);
  }
  if (std::max(width, precision) > kWidest) invalid("width and precision go up to {}", kWidest);

  const bool is_unsigned = dtype >= DType::kUInt8 && dtype <= DType::kUInt64;
  const bool takes_fill = fill == "-" || (is_numeric(dtype) && (fill == "0" || !is_unsigned));
  std::string format = takes_fill ? "%" + fill : "%";
  if (width > 0) format += std::to_string(width);
  if (precision >= 0) format += text(".{}", precision);
  if (dtype == DType::kUInt64) return format + 'u';
  if (!is_floating(dtype)) return format + (is_integer(dtype) ? 'd' : 's');
  if (shortest) return format + 'g';
  return format + (scientific ? 'e' : 'f');
}

template <class T>
std::string printed_value(const T& value, const std::string& format) {
  if constexpr (std::is_same_v<T, Bytes>) {
    return fmt::sprintf(format, value.view());
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (Integer<T>) {
    using Wide = std::conditional_t<std::is_same_v<T, uint64_t>, uint64_t, int64_t>;
    return format == "%d" ? std::to_string(+value) : fmt::sprintf(format, Wide{value});
  } else if constexpr (std::is_floating_point_v<T>) {
    return fmt::sprintf(format, double{value});
  } else {
    return fmt::sprintf(format, double{to_float(value)});
  }
}

std::vector<ValueInfo> infer_as_string(const OpUse& use) {
  printf_format_of(use.attrs, use.dtype(0));
  return one_output(DType::kString, use.shape(0));
}

Kernel prepare_as_string(const OpUse& use) {
  return [format = printf_format_of(use.attrs, use.dtype(0)),
          writer = StringWriter()](const Call& call) mutable {
    writer.clear();
    visit_dtype(call.input(0).dtype(), [&]<class T>() {
      for (const T& value : call.input(0).values<T>()) writer.add(printed_value(value, format));
    });
    writer.write(call.input(0).shape(), call.output());
  };
}

const bool kAsStringOpsRegistered =
    register_ops({{.name = "as_string", .infer = infer_as_string, .prepare = prepare_as_string}});

}  // namespace
}  // namespace feedline
