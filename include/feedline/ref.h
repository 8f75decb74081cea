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
  static void* operator new(size_t size);
  static void operator delete(void* block);

  void retain() noexcept { count_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept {
    if (is_unique() || count_.fetch_sub(1, std::memory_order_acq_rel) == 1) dispose();
  }
  bool is_unique() const noexcept { return count_.load(std::memory_order_acquire) == 1; }

 private:
  virtual void dispose() noexcept { delete this; }

  std::atomic<uint32_t> count_{1};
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
