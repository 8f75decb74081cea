#include "io/input.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace feedline {
namespace {

class RestOfInput final : public Stream {
 public:
  explicit RestOfInput(Input input) : input_(std::move(input)) {}

  size_t read(std::span<char> buffer) override {
    const size_t size = input_.peek(1).copy(buffer.data(), buffer.size());
    input_.skip(size);
    return size;
  }

 private:
  Input input_;
};

}  // namespace

Input::Input(std::shared_ptr<const File> file, size_t block_size)
    : file_(std::move(file)), block_size_(block_size) {}

std::optional<uint64_t> Input::size() const {
  return decoded_ ? std::nullopt : std::optional(file_->version().size);
}

void Input::skip_to(uint64_t offset) {
  if (!decoded_ && (offset < offset_ || offset - offset_ > window_.size())) {
    offset_ = std::min(offset, file_->version().size);
    window_ = {};
    return;
  }
  while (offset_ < offset && !peek(1).empty()) {
    skip(std::min<uint64_t>(window_.size(), offset - offset_));
  }
}

void Input::decode(const std::function<StreamPtr(StreamPtr)>& decoder) {
  Input rest = std::exchange(*this, Input(file_, block_size_));
  decoded_ = decoder(std::make_unique<RestOfInput>(std::move(rest)));
}

void Input::trim() {
  if (!block_ || window_.size() > block_->size / 4) return;
  Ref<Buffer> rest = allocate_buffer(window_.size());
  window_ = {chars_of(*rest).data(), window_.copy(chars_of(*rest).data(), window_.size())};
  block_ = std::move(rest);
}

std::string_view Input::refill(size_t size) {
  while (window_.size() < size) {
    // Doubling keeps a search for the end of a long line linear.
    uint64_t capacity = std::max(block_size_, 2 * window_.size());
    if (!decoded_) {
      capacity = std::min(std::max<uint64_t>(capacity, size), file_->version().size - offset_);
      if (capacity == window_.size()) break;
    }
    const bool has_room =
        block_ && block_->size >= std::min<uint64_t>(std::max(size, block_size_), capacity);
    Ref<Buffer> block = has_room ? block_ : allocate_buffer(capacity);
    const std::span<char> room = chars_of(*block).first(std::min<uint64_t>(capacity, block->size));
    if (!window_.empty() && window_.data() != room.data()) {
      std::memmove(room.data(), window_.data(), window_.size());
    }
    block_ = std::move(block);
    window_ = {room.data(), window_.size()};
    const size_t got = read_more(room.subspan(window_.size()));
    if (got == 0) break;
    window_ = {room.data(), window_.size() + got};
  }
  return window_;
}

size_t Input::read_more(std::span<char> buffer) {
  if (decoded_) return decoded_->read(buffer);
  file_->read(offset_ + window_.size(), buffer);
  return buffer.size();
}

}  // namespace feedline
