#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "feedline/export.h"

// Not part of the API: Tensor needs these inline.
namespace feedline::detail {

// Base of objects that Ref shares. The count is intrusive to keep tensors and recipes small.
class FEEDLINE_API RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;
  virtual ~RefCounted() = default;

  // From the engine's store of small blocks, which aligns them as malloc does.
  static void* operator new(size_t size);  // NOLINT(misc-new-delete-overloads): it is sized.
  static void operator delete(void* block, size_t size);

  void retain(uint32_t count = 1) noexcept { count_.fetch_add(count, std::memory_order_relaxed); }
  void release(uint32_t count = 1) noexcept {
    const bool are_all = count_.load(std::memory_order_acquire) == count;
    if (are_all || count_.fetch_sub(count, std::memory_order_acq_rel) == count) dispose();
  }
  bool is_unique() const noexcept { return count_.load(std::memory_order_acquire) == 1; }

 private:
  virtual void dispose() noexcept { delete this; }

  std::atomic<uint32_t> count_{1};
};

// For short lists that one thread makes and another frees.
template <class T>
struct SmallAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  SmallAllocator() = default;
  template <class Other>
  explicit SmallAllocator(const SmallAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(RefCounted::operator new(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { RefCounted::operator delete(block, count * sizeof(T)); }

  friend bool operator==(SmallAllocator /*a*/, SmallAllocator /*b*/) { return true; }
};

template <class T>
class Ref {
 public:
  Ref() = default;
  // Adopts the reference that a new object starts with.
  explicit Ref(T* object) : object_(object) {}
  Ref(const Ref& other) : object_(other.object_) {
    if (object_) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(other.detach()) {}
  template <class Derived>
  Ref(Ref<Derived> other) : object_(other.detach()) {}  // NOLINT(google-explicit-constructor)
  ~Ref() {
    if (object_) object_->release();
  }

  // Costs no atomic operation when both already share one object.
  Ref& operator=(const Ref& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    if (object_ != other.object_) *this = Ref(other);
    return *this;
  }
  Ref& operator=(Ref&& other) noexcept {
    T* previous = std::exchange(object_, other.detach());
    if (previous) previous->release();
    return *this;
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  T* detach() noexcept { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

}  // namespace feedline::detail
