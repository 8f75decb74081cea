#include "base/buffer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

#include "base/fail.h"
#include "base/fork.h"
#include "base/small_blocks.h"
#include "base/system.h"

namespace feedline {
namespace {

// Below this size malloc is as quick as the pool. Above it, malloc gives pages back to the kernel
// and every batch would fault them in again.
constexpr size_t kSmallestPooled = size_t{4} << 10;
constexpr size_t kLargestPooled = size_t{256} << 20;
constexpr size_t kSmallestOnHugePages = size_t{4} << 20;

// Eight sizes to each doubling, so that rounding up wastes an eighth at most.
constexpr int kClassBits = 3;

size_t round_to_class(size_t size) {
  const size_t step = std::bit_floor(size) >> kClassBits;
  return (size + step - 1) / step * step;
}

size_t class_of(size_t capacity) {
  const size_t exponent = std::bit_width(capacity) - 1;
  return (exponent << kClassBits) + (capacity >> (exponent - kClassBits)) - (1U << kClassBits);
}

// Idle blocks by size class. The newest is reused first, as it is the likeliest to be in cache.
class Pool {
 public:
  static Pool& instance() {
    static Pool& pool = *new Pool;  // Never destroyed: buffers may outlive static objects.
    return pool;
  }

  void* take(size_t capacity) {
    const std::lock_guard lock(mutex_);
    Shelf& shelf = shelves_[class_of(capacity)];
    shelf.capacity = capacity;
    shelf.last_used = ++clock_;
    return shelf.blocks.empty() ? nullptr : pop(shelf);
  }

  void give(void* block, size_t capacity) {
    const std::lock_guard lock(mutex_);
    shelves_[class_of(capacity)].blocks.push_back(block);
    idle_bytes_ += capacity;
    while (idle_bytes_ > max_idle_bytes_) std::free(pop(stalest_shelf()));
  }

 private:
  struct Shelf {
    std::vector<void*> blocks;
    size_t capacity = 0;
    uint64_t last_used = 0;
  };

  void* pop(Shelf& shelf) {
    void* block = shelf.blocks.back();
    shelf.blocks.pop_back();
    idle_bytes_ -= shelf.capacity;
    return block;
  }

  Shelf& stalest_shelf() {
    return *std::ranges::min_element(shelves_, {}, [](const Shelf& shelf) {
      return shelf.blocks.empty() ? UINT64_MAX : shelf.last_used;
    });
  }

  ForkSafeMutex mutex_;
  std::array<Shelf, (std::bit_width(kLargestPooled) << kClassBits)> shelves_;
  const size_t max_idle_bytes_ = std::min(kLargestPooled, memory_limit() / 32);
  size_t idle_bytes_ = 0;
  uint64_t clock_ = 0;
};

// Neighbours are mostly pieces of one text, and then one atomic operation releases them all.
void destroy_strings(std::span<Bytes> strings) {
  RefCounted* owner = nullptr;
  uint32_t count = 0;
  for (Bytes& string : strings) {
    RefCounted* next = string.detach_owner();
    std::destroy_at(&string);
    if (!next) continue;
    if (owner && next != owner) owner->release(std::exchange(count, 0));
    owner = next;
    ++count;
  }
  if (owner) owner->release(count);
}

// Lives at the start of the block that holds its data.
class OwnedBuffer final : public Buffer {
 public:
  static OwnedBuffer* create(size_t size, size_t alignment) {
    if (size > kLargestPooled && size > memory_limit()) {
      fail(Code::kResourceExhausted, "cannot allocate {} bytes: the memory limit is {}", size,
           memory_limit());
    }
    const bool pooled = size >= kSmallestPooled && size <= kLargestPooled;
    const size_t capacity = pooled ? round_to_class(size) : size;
    void* block = pooled ? Pool::instance().take(capacity) : nullptr;
    if (!block) block = allocate_block(capacity, pooled ? kTensorAlignment : alignment);

    auto* buffer = ::new (block) OwnedBuffer;
    auto* start = reinterpret_cast<std::byte*>(buffer + 1);
    buffer->data = start + (-reinterpret_cast<uintptr_t>(start) & (alignment - 1));
    buffer->size = size;
    buffer->pooled_ = pooled;
    buffer->alignment_ = static_cast<uint8_t>(alignment);
    return buffer;
  }

  void construct_strings() {
    std::uninitialized_default_construct_n(reinterpret_cast<Bytes*>(data), size / sizeof(Bytes));
    holds_strings_ = true;
  }

 private:
  static void* allocate_block(size_t capacity, size_t alignment) {
    void* block = allocate_small(sizeof(OwnedBuffer) + alignment + capacity);
    if (!block) throw std::bad_alloc();
    if (capacity >= kSmallestOnHugePages) prefer_huge_pages(block, capacity);
    return block;
  }

  void dispose() noexcept override {
    if (holds_strings_) destroy_strings({reinterpret_cast<Bytes*>(data), size / sizeof(Bytes)});
    const size_t capacity = pooled_ ? round_to_class(size) : 0;
    const size_t block_size = sizeof(OwnedBuffer) + alignment_ + size;
    void* block = this;
    this->~OwnedBuffer();
    if (capacity > 0) {
      Pool::instance().give(block, capacity);
    } else {
      free_small(block, block_size);
    }
  }

  uint8_t alignment_ = 0;
  bool pooled_ = false;
  bool holds_strings_ = false;
};

struct BorrowedBuffer final : Buffer {
  std::shared_ptr<const void> owner;
};

}  // namespace

Ref<Buffer> allocate_buffer(size_t size, size_t alignment) {
  return Ref<Buffer>(OwnedBuffer::create(size, alignment));
}

Ref<Buffer> allocate_strings(size_t count) {
  OwnedBuffer* buffer = OwnedBuffer::create(count * sizeof(Bytes), alignof(Bytes));
  buffer->construct_strings();
  return Ref<Buffer>(buffer);
}

Ref<Buffer> borrow_buffer(const void* data, size_t size, std::shared_ptr<const void> owner) {
  auto buffer = make_ref<BorrowedBuffer>();
  buffer->data = static_cast<std::byte*>(const_cast<void*>(data));
  buffer->size = size;
  buffer->is_borrowed = true;
  buffer->owner = std::move(owner);
  return buffer;
}

}  // namespace feedline
