#include "plan/prefetch.h"

#include "plan/held.h"

namespace feedline {

void prefetch_held(std::span<const Recipe> recipes) {
  if (recipes.empty() || !is_held(recipes[0])) return;
  const auto for_each_value = [&](const auto& visit) {
    for (const Recipe& recipe : recipes) {
      if (!is_held(recipe) || !Held::of(recipe).is_ready()) continue;
      for (const Tensor& value : Held::of(recipe).outcome().values) visit(value);
    }
  };
  for (const Recipe& recipe : recipes) prefetch_payload(recipe);
  for_each_value([](const Tensor& value) {
    __builtin_prefetch(&value);
    __builtin_prefetch(&value.shape());
    __builtin_prefetch(reinterpret_cast<const char*>(&value) + sizeof(Tensor) - 1);
  });
  // A buffer's count of references lies just before its values.
  for_each_value([](const Tensor& value) {
    constexpr uintptr_t kLine = 64;
    const auto start = reinterpret_cast<uintptr_t>(value.data());
    for (const uintptr_t address : {start - (2 * kLine), start - kLine, start, start + kLine}) {
      __builtin_prefetch(
          reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
    }
  });
}

}  // namespace feedline
