#pragma once

#include <utility>

#include "feedline/ref.h"

namespace feedline {

using detail::Ref;
using detail::RefCounted;

template <class T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>(new T(std::forward<Args>(args)...));
}

// One more reference to an object that some Ref already owns.
template <class T>
Ref<T> share(T& object) {
  object.retain();
  return Ref<T>(&object);
}

}  // namespace feedline
