#include "kernels/strings/writer.h"

#include <cassert>

namespace feedline {

void StringWriter::write(const Shape& shape, Slot& out) {
  constexpr size_t kLargestKeptText = size_t{1} << 20;
  assert(shape.num_elements() == count());
  const Bytes all(text_);
  auto* next = out.allocate(DType::kString, shape).mutable_data<Bytes>();
  for (size_t begin = 0; const size_t end : ends_) {
    *next++ = shared_piece(all, all.view().substr(begin, end - begin));
    begin = end;
  }
  if (text_.size() + ends_.size() > kLargestKeptText) {
    std::string().swap(text_);
    std::vector<size_t>().swap(ends_);
  }
}

}  // namespace feedline
