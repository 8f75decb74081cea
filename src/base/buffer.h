#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/ref.h"
#include "feedline/tensor.h"

namespace feedline {

using detail::Buffer;

inline constexpr size_t kTensorAlignment = 64;

// Uninitialised memory. Large buffers come from a process-wide pool, and go back to it with their
// last reference. `alignment` is a power of two, and kTensorAlignment at most.
Ref<Buffer> allocate_buffer(size_t size, size_t alignment = kTensorAlignment);

// Memory that holds `count` empty Bytes, and destroys them with itself.
Ref<Buffer> allocate_strings(size_t count);

inline std::span<char> chars_of(const Buffer& buffer) {
  return {reinterpret_cast<char*>(buffer.data), buffer.size};
}

// The buffer's contents as a string value, with no copy. Nothing may write to it afterwards.
inline Bytes bytes_of(Ref<Buffer> buffer) {
  const std::span<char> chars = chars_of(*buffer);
  return {{chars.data(), chars.size()}, std::move(buffer)};
}

// Memory that `owner` keeps alive.
Ref<Buffer> borrow_buffer(const void* data, size_t size, std::shared_ptr<const void> owner);

}  // namespace feedline
