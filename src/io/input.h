#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "io/file.h"
#include "io/stream.h"

namespace feedline {

// A window that moves through the content of a file. One thread at a time.
class Input {
 public:
  // Reads `block_size` bytes at a time, or more if a peek needs that.
  Input(std::shared_ptr<const File> file, size_t block_size);

  // The bytes from offset() on: `size` or more, unless the content ends first. They stay valid
  // until the next peek. Memory grows only as the content proves to be there.
  std::string_view peek(size_t size) { return window_.size() < size ? refill(size) : window_; }

  // Passes bytes that a peek has shown.
  void skip(size_t size) {
    window_.remove_prefix(size);
    offset_ += size;
  }

  // Moves to the end if that comes first. Decoded content can only be passed forwards.
  void skip_to(uint64_t offset);

  uint64_t offset() const { return offset_; }

  // Makes the content what `decoder` gives for the rest of the present content. Offsets restart.
  void decode(const std::function<StreamPtr(StreamPtr)>& decoder);

  // Frees the block, unless too many of its bytes are unread to be worth copying.
  void trim();

  // Unknown once the content is decoded.
  std::optional<uint64_t> size() const;

 private:
  std::string_view refill(size_t size);
  size_t read_more(std::span<char> buffer);

  std::shared_ptr<const File> file_;
  StreamPtr decoded_;
  size_t block_size_;
  Ref<Buffer> block_;
  std::string_view window_;
  uint64_t offset_ = 0;
};

}  // namespace feedline
