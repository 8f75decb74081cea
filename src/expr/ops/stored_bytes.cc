// Ops that undo the ways in which datasets store a tensor as bytes.

#include <libdeflate.h>

#include <algorithm>
#include <new>

#include "base/buffer.h"
#include "base/limits.h"
#include "expr/ops/string_arguments.h"

namespace feedline {
namespace {

// A zlib stream does not state its size, so the room for it grows until it fits.
Bytes inflate_whole(libdeflate_decompressor& decompressor, std::string_view stream, size_t guess) {
  const auto most = static_cast<size_t>(limit(Limit::kRecordBytes));
  for (size_t room = std::min(guess, most);; room = std::min(2 * room, most)) {
    Ref<Buffer> buffer = allocate_buffer(room);
    size_t size = 0;
    const libdeflate_result result = libdeflate_zlib_decompress(
        &decompressor, stream.data(), stream.size(), buffer->data, room, &size);
    if (result == LIBDEFLATE_SUCCESS) {
      const Bytes whole = bytes_of(std::move(buffer));
      return whole.part(whole.view().substr(0, size));
    }
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
      fail(Code::kDataLoss, "the {} bytes are not a whole zlib stream", stream.size());
    }
    require_within(Limit::kRecordBytes, room + 1, "the inflated value");
  }
}

std::vector<ValueInfo> infer_inflate(const OpUse& use) {
  require_one_string(use.input(0).spec, "the input");
  return one_output(DType::kString, Shape());
}

Kernel prepare_inflate(const OpUse& /*use*/) {
  std::shared_ptr<libdeflate_decompressor> decompressor(libdeflate_alloc_decompressor(),
                                                        libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  // The values of a feature tend to be of one size, so the last one usually saves a second try.
  return [decompressor = std::move(decompressor), last_size = size_t{0}](const Call& call) mutable {
    const std::string_view stream = one_string(call.input(0), "the input");
    Bytes inflated =
        inflate_whole(*decompressor, stream, std::max(last_size, (2 * stream.size()) + 64));
    last_size = inflated.view().size();
    call.output().assign_scalar(std::move(inflated));
  };
}

// The last axis holds the bytes of one number.
Shape shape_of_numbers(const Shape& bytes, DType dtype) {
  const int last = bytes.rank() - 1;
  if (last < 0 || bytes[last] != static_cast<int64_t>(size_of(dtype))) {
    invalid("the last axis must hold the bytes of one {}, got shape {}", dtype, bytes);
  }
  return bytes.without(last);
}

std::vector<ValueInfo> infer_from_bytes(const OpUse& use) {
  const auto dtype = use.attrs.get<DType>("dtype");
  if (use.dtype(0) != DType::kUInt8 || dtype == DType::kString || dtype == DType::kBool) {
    fail(Code::kWrongType, "it makes numbers of uint8, not {} of {}", dtype, use.dtype(0));
  }
  return one_output(dtype, shape_of_numbers(use.shape(0), dtype));
}

Kernel prepare_from_bytes(const OpUse& use) {
  return [dtype = use.attrs.get<DType>("dtype")](const Call& call) {
    const Tensor& bytes = call.input(0);
    Tensor& numbers = call.output().allocate(dtype, shape_of_numbers(bytes.shape(), dtype));
    copy_values(DType::kUInt8, numbers.mutable_data(), bytes.data(), bytes.size());
  };
}

const bool kStoredBytesOpsRegistered = register_ops({
    {.name = "inflate", .infer = infer_inflate, .prepare = prepare_inflate},
    {.name = "from_bytes", .infer = infer_from_bytes, .prepare = prepare_from_bytes},
});

}  // namespace
}  // namespace feedline
