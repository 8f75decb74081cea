#include "kernels/summary.h"

#include <algorithm>
#include <vector>

#include "base/dtypes.h"
#include "base/fail.h"
#include "kernels/half.h"

namespace feedline {

std::string summarize_value(const Tensor& tensor, int64_t index) {
  return visit_dtype(tensor.dtype(), [&]<class T>() {
    const T& value = tensor.data<T>()[index];
    if constexpr (std::is_same_v<T, Bytes>) {
      constexpr size_t kLongest = 200;
      const std::string_view bytes = value.view();
      return text("{:?}{}", bytes.substr(0, kLongest), bytes.size() > kLongest ? "..." : "");
    } else if constexpr (std::is_arithmetic_v<T>) {
      return text("{}", value);
    } else {
      return text("{}", to_float(value));
    }
  });
}

std::string summarize_tensor(const Tensor& tensor, int64_t most) {
  if (tensor.shape().rank() == 0) return summarize_value(tensor, 0);
  std::vector<std::string> items(most < 0 ? tensor.size() : std::min(most, tensor.size()));
  for (int64_t i = 0; i < std::ssize(items); ++i) items[i] = summarize_value(tensor, i);
  const bool is_cut = std::ssize(items) < tensor.size();
  if (is_cut) items.emplace_back("...");
  if (!is_cut && tensor.shape().rank() == 1) return text("[{}]", join(items));
  return text("[{}] of shape {}", join(items), tensor.shape());
}

}  // namespace feedline
