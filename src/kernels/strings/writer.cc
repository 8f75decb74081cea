#include "kernels/strings/writer.h"

#include <cassert>

namespace feedline {

void StringWriter::write(const Shape& shape, Slot& out) {
  constexpr size_t kLargestKeptText = size_t{1} << 20;
  assert(shape.num_elements() == count());
  const Bytes all(text_);
  share_pieces(all, out.allocate(DType::kString, shape).mutable_values<Bytes>(), [&](size_t i) {
    const size_t begin = i == 0 ? 0 : ends_[i - 1];
    return all.view().substr(begin, ends_[i] - begin);
  });
  if (text_.size() + ends_.size() > kLargestKeptText) {
    std::string().swap(text_);
    std::vector<size_t>().swap(ends_);
  }
}

}  // namespace feedline
