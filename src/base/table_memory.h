#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "base/system.h"

namespace feedline {

// Puts a large array on huge pages. With small ones, most reads at random places of it would also
// miss the processor's cache of addresses.
template <class T>
struct TableAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  T* allocate(size_t count) {
    void* memory = ::operator new(count * sizeof(T), alignment_for(count));
    if (count * sizeof(T) >= kHugePage) prefer_huge_pages(memory, count * sizeof(T));
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, size_t count) { ::operator delete(memory, alignment_for(count)); }

  friend bool operator==(TableAllocator /*a*/, TableAllocator /*b*/) { return true; }

 private:
  static constexpr size_t kHugePage = size_t{2} << 20;

  static std::align_val_t alignment_for(size_t count) {
    return std::align_val_t{count * sizeof(T) >= kHugePage ? kHugePage : alignof(T)};
  }
};

// The buckets of a hash table.
template <class T>
using TableMemory = std::vector<T, TableAllocator<T>>;

}  // namespace feedline
