#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/ref.h"
#include "base/table_memory.h"
#include "kernels/strings/writer.h"

namespace feedline {

// An immutable hash table from strings or integers to scalars. Thread-safe.
//
// A graph holds one as a constant, its handle: a string scalar that owns the table, and whose text
// is a digest of the contents. So copying a graph shares the table, and hashing one reads only the
// digest.
class LookupTable final : public RefCounted {
 public:
  // Copies two vectors of one length, and returns the handle. Throws if a key has two values.
  static Tensor make(const Tensor& keys, const Tensor& values);

  // Null unless `handle` is one. It lives as long as that does.
  static const LookupTable* of(const Tensor& handle);

  // Each key once, in the order given.
  const Tensor& keys() const { return keys_; }
  const Tensor& values() const { return values_; }

  // The value of each key, or the scalar `fallback`. The dtypes must be the table's. Strings are
  // copied, so that threads do not fight over the reference counts of the common ones.
  void look_up(const Tensor& keys, const Tensor& fallback, StringWriter& writer, Slot& out) const;

 private:
  static constexpr uint32_t kNoRow = UINT32_MAX;

  // All of a short key, which a bucket can then match with no other memory, or a long one's hash.
  struct Mark {
    Mark() = default;
    explicit Mark(std::string_view key);

    bool is_whole() const { return size <= 2 * sizeof(uint64_t); }

    uint64_t first;
    uint64_t last;
    uint32_t size;
    uint32_t hash;
  };

  struct alignas(32) Bucket {
    uint64_t first = 0;
    uint64_t last = 0;
    uint32_t size = 0;
    uint32_t row = kNoRow;
    std::array<std::byte, sizeof(uint64_t)> value{};  // Unless it is a string.
  };

  LookupTable(const Tensor& keys, const Tensor& values);

  // The bucket that holds key number `index`, or the empty one where it belongs.
  size_t bucket_of(const Tensor& keys, int64_t index, const Mark& mark) const;
  // Calls `visit` with that bucket for each key.
  template <class Visit>
  void for_each_bucket(const Tensor& keys, const Visit& visit) const;

  Tensor keys_;
  Tensor values_;
  TableMemory<Bucket> buckets_;  // A power of two, at most half full.
  std::string digest_;
};

}  // namespace feedline
