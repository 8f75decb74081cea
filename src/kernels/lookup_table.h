#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/ref.h"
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

  struct Bucket {
    uint32_t check = 0;  // The high half of the key's hash.
    uint32_t row = kNoRow;
  };

  LookupTable(const Tensor& keys, const Tensor& values);

  // The bucket that holds `key`, or the empty one where it belongs.
  size_t bucket_of(std::string_view key, uint64_t hash) const;
  // Calls `visit` with the row of each key, or kNoRow.
  template <class Visit>
  void for_each_row(const Tensor& keys, const Visit& visit) const;

  Tensor keys_;
  Tensor values_;
  std::vector<Bucket> buckets_;  // A power of two, at most half full.
  std::string digest_;
};

}  // namespace feedline
