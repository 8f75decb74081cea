#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#include "feedline/tensor.h"

namespace feedline {

// memcpy for any dtype, strings included. The ranges must not overlap.
inline void copy_values(DType dtype, std::byte* to, const std::byte* from, int64_t count) {
  if (dtype == DType::kString) {
    std::copy_n(reinterpret_cast<const Bytes*>(from), count, reinterpret_cast<Bytes*>(to));
    return;
  }
  // Labels and other scalars are too common to pay for a call.
  switch (const size_t bytes = static_cast<size_t>(count) * size_of(dtype)) {
    case 0:
      break;
    case 1:
      *to = *from;
      break;
    case 4:
      std::memcpy(to, from, 4);
      break;
    case 8:
      std::memcpy(to, from, 8);
      break;
    default:
      std::memcpy(to, from, bytes);
  }
}

// Value `index` of an integer tensor. A uint64 past the range of int64 saturates.
int64_t integer_at(const Tensor& tensor, int64_t index = 0);

size_t memory_size(std::span<const Tensor> element);

// The bytes of an element with this spec, or 0 where they are not known.
size_t static_byte_size(const ElementSpec& spec);

ElementSpec spec_of(std::span<const Tensor> element);

// Throws, naming the component, unless `element` is an instance of `spec`.
void require_matches(const ElementSpec& spec, std::span<const Tensor> element);

// "(uint8[28, 28], int64[])".
std::string describe(const ElementSpec& spec);

}  // namespace feedline
