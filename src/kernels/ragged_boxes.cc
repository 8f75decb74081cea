// A box is the row's shape and then its values, in the wire format: one string for numbers, and
// else each string.

#include "kernels/ragged_boxes.h"

#include "base/buffer.h"
#include "base/fail.h"
#include "base/shapes.h"
#include "base/wire.h"
#include "kernels/strings/writer.h"

namespace feedline {
namespace {

// Reads the shape, and leaves `in` at the values.
Shape open_ragged_box(Reader& in, const Bytes& box, DType dtype) {
  const Shape shape = in.shape();
  const size_t least_bytes_each = dtype == DType::kString ? 1 : size_of(dtype);
  if (shape.rank() < 1 ||
      static_cast<uint64_t>(shape.num_elements()) > box.view().size() / least_bytes_each) {
    damaged(text("a row of shape {} does not fit", shape));
  }
  return shape;
}

}  // namespace

Bytes box_ragged_row(const RaggedRun& row) {
  const Tensor& source = *row.source;
  Shape shape = source.shape();
  shape[0] = row.count;
  const int64_t size = shape.num_elements();
  const int64_t offset = size == 0 ? 0 : row.first * (size / row.count);
  Writer out;
  out.shape(shape);
  if (source.dtype() == DType::kString) {
    for (const Bytes& item : source.values<Bytes>().subspan(offset, size)) out.string(item.view());
    return Bytes(out.take());
  }
  const size_t width = size_of(source.dtype());
  const std::string_view numbers(source.data<char>() + (offset * width), size * width);
  out.count(numbers.size());
  const std::string header = out.take();
  Ref<Buffer> box = allocate_buffer(header.size() + numbers.size(), 1);
  std::ranges::copy(numbers, std::ranges::copy(header, chars_of(*box).data()).out);
  return bytes_of(std::move(box));
}

void unbox_ragged_rows(std::span<const Bytes> boxes, const TensorSpec& item, Slot& values,
                       Slot& splits) {
  auto* ends = splits.allocate(DType::kInt64, {std::ssize(boxes) + 1}).mutable_data<int64_t>();
  ends[0] = 0;
  Shape item_shape = item.shape;
  for (size_t i = 0; i < boxes.size(); ++i) {
    Reader in(boxes[i].view());
    const Shape row = open_ragged_box(in, boxes[i], item.dtype);
    if (!row.without(0).is_compatible_with(item_shape)) {
      invalid("row {} has items of shape {}, not {}: only one dimension can be ragged", i,
              row.without(0), item_shape);
    }
    item_shape = row.without(0);
    ends[i + 1] = add_dims(ends[i], row[0]);
  }
  Tensor& out = values.allocate(item.dtype, item_shape.with_inserted(0, ends[boxes.size()]));
  std::byte* next = out.mutable_data();
  for (const Bytes& box : boxes) {
    Reader in(box.view());
    const int64_t size = in.shape().num_elements();
    if (item.dtype == DType::kString) {
      for (Bytes& string : std::span(reinterpret_cast<Bytes*>(next), size)) {
        const std::string_view piece = in.string();
        share_pieces(box, {&string, 1}, [&](size_t /*index*/) { return piece; });
      }
    } else {
      const std::string_view numbers = in.string();
      if (numbers.size() != size * size_of(item.dtype)) damaged("a row has another dtype");
      std::ranges::copy(numbers, reinterpret_cast<char*>(next));
    }
    next += size * size_of(item.dtype);
  }
}

}  // namespace feedline
