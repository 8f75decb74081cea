#include "kernels/order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/shapes.h"
#include "base/tensors.h"
#include "base/wire.h"
#include "kernels/half.h"

namespace feedline {
namespace {

// Maps a value to an unsigned number of the same rank in the order, so that one sort and one search
// serve every dtype. A string gets a hash.
using OrderKey = uint64_t (*)(const Tensor& tensor, int64_t index);

constexpr uint64_t kOrderKeyOfNan = UINT64_MAX;

template <class T>
uint64_t order_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return kOrderKeyOfNan;
    const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : double{value});
    return value < 0 ? ~bits : bits | kSign;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  } else {
    return order_key(to_float(value));
  }
}

OrderKey order_key_for(DType dtype) {
  return visit_dtype(dtype, []<class T>() -> OrderKey {
    return [](const Tensor& tensor, int64_t index) {
      if constexpr (std::is_same_v<T, Bytes>) {
        return hash_bytes(tensor.data<Bytes>()[index].view());
      } else {
        return order_key(tensor.data<T>()[index]);
      }
    };
  });
}

void store_index(Tensor& indexes, int64_t at, int64_t index) {
  if (indexes.dtype() == DType::kInt32) {
    indexes.mutable_data<int32_t>()[at] = static_cast<int32_t>(index);
  } else {
    indexes.mutable_data<int64_t>()[at] = index;
  }
}

}  // namespace

void sort_into(const Tensor& in, int axis, bool descending, Tensor& values, Tensor& indexes) {
  if (values.size() == 0) return;
  const OrderKey key = order_key_for(in.dtype());
  const size_t width = size_of(in.dtype());
  const int64_t length = in.shape()[axis];
  const int64_t kept = values.shape()[axis];
  const int64_t inner = product_of(in.shape(), axis + 1, in.shape().rank());
  std::vector<std::pair<uint64_t, int64_t>> entries(length);
  for (int64_t line = 0; line < values.size() / kept; ++line) {
    const int64_t from = (line / inner * length * inner) + (line % inner);
    const int64_t to = (line / inner * kept * inner) + (line % inner);
    for (int64_t i = 0; i < length; ++i) {
      entries[i] = {key(in, from + (i * inner)) ^ (descending ? UINT64_MAX : 0), i};
    }
    std::nth_element(entries.begin(), entries.begin() + kept, entries.end());
    std::sort(entries.begin(), entries.begin() + kept);
    for (int64_t i = 0; i < kept; ++i) {
      const int64_t source = entries[i].second;
      store_index(indexes, to + (i * inner), source);
      copy_values(in.dtype(), values.mutable_data() + ((to + (i * inner)) * width),
                  in.data() + ((from + (source * inner)) * width), 1);
    }
  }
}

void search_sorted(const Tensor& sorted, const Tensor& values, bool after, Tensor& indexes) {
  const OrderKey key = order_key_for(sorted.dtype());
  const int64_t length = sorted.shape()[sorted.shape().rank() - 1];
  const int64_t per_row = values.shape()[values.shape().rank() - 1];
  for (int64_t i = 0; i < values.size(); ++i) {
    const uint64_t wanted = key(values, i);
    const int64_t row = i / per_row * length;
    int64_t low = 0;
    for (int64_t high = length; low < high;) {
      const int64_t middle = low + ((high - low) / 2);
      const uint64_t found = key(sorted, row + middle);
      if (found < wanted || (after && found == wanted)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    store_index(indexes, i, low);
  }
}

std::vector<int64_t> find_distinct(const Tensor& in, Tensor& groups) {
  constexpr int64_t kFree = -1;
  const OrderKey key = order_key_for(in.dtype());
  const auto are_equal = [&](int64_t a, int64_t b) {
    if (in.dtype() == DType::kString) return in.data<Bytes>()[a] == in.data<Bytes>()[b];
    return key(in, a) == key(in, b);
  };
  std::vector<int64_t> firsts;
  // Open addressing, at most half full. Each place holds a group.
  std::vector<int64_t> table(std::bit_ceil(2 * static_cast<uint64_t>(in.size())), kFree);
  for (int64_t i = 0; i < in.size(); ++i) {
    int64_t group = std::ssize(firsts);
    if (const uint64_t own = key(in, i); own != kOrderKeyOfNan || !is_floating(in.dtype())) {
      uint64_t place = mix(0, own) & (table.size() - 1);
      while (table[place] != kFree && !are_equal(firsts[table[place]], i)) {
        place = (place + 1) & (table.size() - 1);
      }
      if (table[place] == kFree) table[place] = group;
      group = table[place];
    }
    if (group == std::ssize(firsts)) firsts.push_back(i);
    store_index(groups, i, group);
  }
  return firsts;
}

}  // namespace feedline
