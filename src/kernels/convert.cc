#include "kernels/convert.h"

#include "base/dtypes.h"
#include "base/fail.h"
#include "kernels/chain.h"

namespace feedline {
namespace {

// A long double holds every 64-bit integer and every double.
template <class To, class From>
void require_unchanged(const Tensor& from, const Tensor& to) {
  for (int64_t i = 0; i < from.size(); ++i) {
    const From value = from.data<From>()[i];
    if (static_cast<long double>(value) != static_cast<long double>(to.data<To>()[i])) {
      fail(Code::kWrongType, "the {} value {} cannot be {}", from.dtype(), value, to.dtype());
    }
  }
}

}  // namespace

Tensor convert_exactly(const Tensor& tensor, DType to) {
  if (tensor.dtype() == to) return tensor;
  if (tensor.size() == 0) return {to, tensor.shape()};
  if (tensor.dtype() == DType::kString || to == DType::kString) {
    fail(Code::kWrongType, "a {} value cannot be {}", tensor.dtype(), to);
  }
  Tensor converted = cast_tensor(tensor, to);
  if (is_floating(to)) return converted;
  const Tensor source = cast_tensor(tensor, arithmetic_dtype(tensor.dtype()));
  visit_dtype(source.dtype(), [&]<class From>() {
    visit_dtype(to, [&]<class To>() {
      if constexpr (std::is_arithmetic_v<From> && std::is_integral_v<To>) {
        require_unchanged<To, From>(source, converted);
      }
    });
  });
  return converted;
}

}  // namespace feedline
