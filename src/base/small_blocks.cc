#include "base/small_blocks.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "feedline/ref.h"

namespace feedline {
namespace {

// AddressSanitizer must see each free.
#if defined(__SANITIZE_ADDRESS__)
constexpr bool kReusesBlocks = false;
#elif defined(__has_feature)
constexpr bool kReusesBlocks = !__has_feature(address_sanitizer);
#else
constexpr bool kReusesBlocks = true;
#endif

// The sizes are glibc's own: 8 more than a multiple of 16. The coarse ones, which are for records,
// are further apart. At most 49 MiB wait in the depot.
constexpr size_t kFineClasses = 33;
constexpr size_t kSmallClasses = kFineClasses + 12;
constexpr size_t kFineStep = 16;
constexpr size_t kCoarseStep = 128;
constexpr size_t kLargestFine = ((kFineClasses - 1) * kFineStep) + 8;
constexpr uint32_t kBlocksInBatch = 32;
constexpr size_t kBatchesInDepot = 64;
constexpr size_t kCacheLine = 64;

constexpr size_t size_of_small_class(size_t index) {
  if (index < kFineClasses) return (index * kFineStep) + 8;
  return kLargestFine + ((index - kFineClasses + 1) * kCoarseStep);
}

// Zero for a size that is left to malloc.
constexpr size_t small_class_of(size_t size) {
  if (!kReusesBlocks || size > size_of_small_class(kSmallClasses - 1)) return 0;
  if (size <= kLargestFine) return (size + 7) / kFineStep;
  return kFineClasses + ((size - kLargestFine - 1) / kCoarseStep);
}

struct IdleBlock {
  IdleBlock* next;
};

void free_idle_list(IdleBlock* list) {
  while (list) std::free(std::exchange(list, list->next));
}

// Each place holds a whole batch or none, so it needs no lock, and a fork cannot catch it midway.
class BatchDepot {
 public:
  IdleBlock* take() {
    for (std::atomic<IdleBlock*>& place : places_) {
      if (!place.load(std::memory_order_relaxed)) continue;
      if (IdleBlock* batch = place.exchange(nullptr, std::memory_order_acquire)) return batch;
    }
    return nullptr;
  }

  void give(IdleBlock* batch) {
    for (std::atomic<IdleBlock*>& place : places_) {
      IdleBlock* none = place.load(std::memory_order_relaxed);
      if (!none && place.compare_exchange_strong(none, batch, std::memory_order_release)) return;
    }
    free_idle_list(batch);
  }

 private:
  std::array<std::atomic<IdleBlock*>, kBatchesInDepot> places_{};
};

constinit std::array<BatchDepot, kSmallClasses> batch_depots;

// A thread's blocks of one size. The spare batch keeps it from going to and fro at a boundary.
struct IdleBlocks {
  IdleBlock* current = nullptr;
  IdleBlock* spare = nullptr;
  uint32_t count = 0;   // In `current`.
  uint32_t misses = 0;  // Of the depot, which is asked only once for each batch's worth.
};

// It has no destructor, since later destructors of the thread may still free blocks.
struct ThreadBlocks {
  enum class Phase : uint8_t { kNew, kOpen, kClosed };

  std::array<IdleBlocks, kSmallClasses> by_class{};
  Phase phase = Phase::kNew;
};

constinit thread_local ThreadBlocks thread_blocks;

bool open_thread_blocks() {
  struct Closer {  // NOLINT(cppcoreguidelines-special-member-functions)
    ~Closer() {
      thread_blocks.phase = ThreadBlocks::Phase::kClosed;
      for (IdleBlocks& idle : thread_blocks.by_class) {
        free_idle_list(idle.current);
        free_idle_list(idle.spare);
        idle = {};
      }
    }
  };
  if (thread_blocks.phase == ThreadBlocks::Phase::kClosed) return false;
  thread_local const Closer closer;
  thread_blocks.phase = ThreadBlocks::Phase::kOpen;
  return true;
}

IdleBlocks* idle_blocks_of(size_t index) {
  ThreadBlocks& own = thread_blocks;
  if (index == 0) return nullptr;
  const bool is_open = own.phase == ThreadBlocks::Phase::kOpen || open_thread_blocks();
  return is_open ? &own.by_class[index] : nullptr;
}

}  // namespace

void* allocate_small(size_t size) {
  const size_t index = small_class_of(size);
  IdleBlocks* idle = idle_blocks_of(index);
  if (!idle) return std::malloc(index > 0 ? size_of_small_class(index) : size);
  if (!idle->current) {
    idle->current = std::exchange(idle->spare, nullptr);
    if (!idle->current && idle->misses % kBlocksInBatch == 0) {
      idle->current = batch_depots[index].take();
    }
    if (!idle->current) {
      ++idle->misses;
      return std::malloc(size_of_small_class(index));
    }
    idle->count = kBlocksInBatch;
  }
  --idle->count;
  IdleBlock* block = std::exchange(idle->current, idle->current->next);
  // Another core may have the next one.
  const auto* next = reinterpret_cast<const char*>(idle->current);
  for (size_t at = 0; next && at < size; at += kCacheLine) __builtin_prefetch(next + at, 1);
  return block;
}

void free_small(void* block, size_t size) {
  const size_t index = small_class_of(size);
  IdleBlocks* idle = idle_blocks_of(index);
  if (!idle) {
    std::free(block);
    return;
  }
  if (idle->count == kBlocksInBatch) {
    if (idle->spare) batch_depots[index].give(idle->spare);
    idle->spare = std::exchange(idle->current, nullptr);
    idle->count = 0;
  }
  idle->current = new (block) IdleBlock{idle->current};
  ++idle->count;
}

void* detail::RefCounted::operator new(size_t size) {
  void* block = allocate_small(size);
  if (!block) throw std::bad_alloc();
  return block;
}

void detail::RefCounted::operator delete(void* block, [[maybe_unused]] size_t size) {
#ifdef __SANITIZE_THREAD__
  std::free(block);  // Or it would take the mutexes of two objects at one address for the same one.
#else
  free_small(block, size);
#endif
}

}  // namespace feedline
