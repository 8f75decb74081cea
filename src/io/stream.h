#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace feedline {

// Bytes in order. One thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  // Fills a prefix of `buffer`, which is not empty, and returns its size: 0 only at the end.
  // It gives all that lies before a fault, and only then throws.
  virtual size_t read(std::span<char> buffer) = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

}  // namespace feedline
