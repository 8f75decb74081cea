#include "base/limits.h"

#include <array>
#include <atomic>

#include "base/fail.h"

namespace feedline {
namespace {

struct LimitEntry {
  std::string_view name;
  std::string_view unit;
  std::atomic<int64_t> value;
};

LimitEntry& entry_of(Limit which) {
  static constinit std::array<LimitEntry, 4> entries = {{
      {"record_bytes", "bytes", int64_t{1} << 30},
      {"line_bytes", "bytes", int64_t{256} << 20},
      {"image_pixels", "pixels", int64_t{1} << 28},
      {"nesting", "levels", 64},
  }};
  return entries.at(static_cast<size_t>(which));
}

}  // namespace

int64_t limit(Limit which) { return entry_of(which).value.load(std::memory_order_relaxed); }

void set_limit(Limit which, int64_t value) {
  LimitEntry& entry = entry_of(which);
  if (value <= 0) invalid("the limit {} must be positive, got {}", entry.name, value);
  entry.value = value;
}

void require_within(Limit which, uint64_t amount, std::string_view what) {
  if (amount <= static_cast<uint64_t>(limit(which))) return;
  const LimitEntry& entry = entry_of(which);
  fail(Code::kResourceExhausted, "{} has {} {}, past the limit of {}; set_limits({}=...) raises it",
       what, amount, entry.unit, limit(which), entry.name);
}

}  // namespace feedline
