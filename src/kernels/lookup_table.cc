#include "kernels/lookup_table.h"

#include <array>
#include <bit>

#include "base/fail.h"
#include "base/wire.h"
#include "io/text/encoding.h"

namespace feedline {
namespace {

// What is hashed and compared: a string's text, or a number's bytes.
std::string_view entry_bytes(const Tensor& entries, int64_t index) {
  if (entries.dtype() == DType::kString) return entries.data<Bytes>()[index].view();
  const size_t width = size_of(entries.dtype());
  return {entries.data<char>() + (index * width), width};
}

// A compact copy, which keeps nothing else alive.
Tensor copy_entries(const Tensor& entries, const std::vector<uint32_t>& rows) {
  StringWriter writer;
  for (const uint32_t row : rows) writer.add(entry_bytes(entries, row));
  const Shape shape{writer.count()};
  Slot copy;
  if (entries.dtype() == DType::kString) {
    writer.write(shape, copy);
  } else {
    std::ranges::copy(writer.text(), copy.allocate(entries.dtype(), shape).mutable_data<char>());
  }
  return copy.take();
}

void require_table_entries(const Tensor& keys, const Tensor& values) {
  constexpr int64_t kMostEntries = INT32_MAX;
  if (keys.dtype() != DType::kString && !is_integer(keys.dtype())) {
    fail(Code::kWrongType, "the keys must be strings or integers, got {}", keys.dtype());
  }
  if (keys.shape().rank() != 1 || keys.shape() != values.shape()) {
    invalid("the keys and values must be vectors of one length, got shapes {} and {}", keys.shape(),
            values.shape());
  }
  if (keys.size() > kMostEntries) {
    fail(Code::kResourceExhausted, "a table holds up to {} keys, got {}", kMostEntries,
         keys.size());
  }
}

[[noreturn]] void refuse_two_values(const Tensor& keys, int64_t first, int64_t second) {
  fail(Code::kFailedPrecondition,
       "the key {} has different values in entries {} and {}, counting from 1",
       keys.dtype() == DType::kString ? excerpt(entry_bytes(keys, first))
                                      : std::to_string(integer_at(keys, first)),
       first + 1, second + 1);
}

}  // namespace

Tensor LookupTable::make(const Tensor& keys, const Tensor& values) {
  require_table_entries(keys, values);
  Ref<LookupTable> table(new LookupTable(keys, values));
  const std::string_view digest = table->digest_;
  return Tensor::scalar(Bytes(digest, std::move(table)));
}

const LookupTable* LookupTable::of(const Tensor& handle) {
  if (!handle || handle.spec() != TensorSpec{DType::kString, Shape()}) return nullptr;
  return dynamic_cast<const LookupTable*>(handle.data<Bytes>()->owner());
}

LookupTable::LookupTable(const Tensor& keys, const Tensor& values)
    : keys_(keys), buckets_(std::bit_ceil(static_cast<size_t>(2 * keys.size()) + 1)) {
  std::vector<uint32_t> kept;
  std::vector<uint32_t> new_row(keys.size());
  for (uint32_t row = 0; row < keys.size(); ++row) {
    const std::string_view key = entry_bytes(keys, row);
    const uint64_t hash = hash_bytes(key);
    Bucket& bucket = buckets_[bucket_of(key, hash)];
    if (bucket.row == kNoRow) {
      bucket = {static_cast<uint32_t>(hash >> 32U), row};
      new_row[row] = kept.size();
      kept.push_back(row);
    } else if (entry_bytes(values, bucket.row) != entry_bytes(values, row)) {
      refuse_two_values(keys, bucket.row, row);
    }
  }
  for (Bucket& bucket : buckets_) {
    if (bucket.row != kNoRow) bucket.row = new_row[bucket.row];
  }
  keys_ = copy_entries(keys, kept);
  values_ = copy_entries(values, kept);

  Writer contents;
  contents.tensor(keys_);
  contents.tensor(values_);
  contents.word(hash_bytes(contents.take()));
  digest_ = contents.take();
}

size_t LookupTable::bucket_of(std::string_view key, uint64_t hash) const {
  const size_t mask = buckets_.size() - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    const Bucket& bucket = buckets_[index];
    if (bucket.row == kNoRow) return index;
    if (bucket.check == hash >> 32U && entry_bytes(keys_, bucket.row) == key) return index;
  }
}

// A key's bucket, entry and text are each a likely cache miss. So each is asked for, for a block of
// keys, before any is read.
template <class Visit>
void LookupTable::for_each_row(const Tensor& keys, const Visit& visit) const {
  constexpr int64_t kBlock = 32;
  const size_t mask = buckets_.size() - 1;
  std::array<uint64_t, kBlock> hashes{};
  for (int64_t first = 0; first < keys.size(); first += kBlock) {
    const int64_t count = std::min(kBlock, keys.size() - first);
    for (int64_t i = 0; i < count; ++i) {
      hashes[i] = hash_bytes(entry_bytes(keys, first + i));
      __builtin_prefetch(&buckets_[hashes[i] & mask]);
    }
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t row = buckets_[hashes[i] & mask].row;
      const size_t likely = row == kNoRow ? 0 : row;
      __builtin_prefetch(keys_.data() + (likely * size_of(keys_.dtype())));
      __builtin_prefetch(values_.data() + (likely * size_of(values_.dtype())));
    }
    for (int64_t i = 0; i < count && keys_.size() > 0; ++i) {
      const uint32_t row = buckets_[hashes[i] & mask].row;
      __builtin_prefetch(entry_bytes(keys_, row == kNoRow ? 0 : row).data());
    }
    for (int64_t i = 0; i < count; ++i) {
      visit(buckets_[bucket_of(entry_bytes(keys, first + i), hashes[i])].row);
    }
  }
}

void LookupTable::look_up(const Tensor& keys, const Tensor& fallback, StringWriter& writer,
                          Slot& out) const {
  const DType dtype = values_.dtype();
  if (dtype == DType::kString) {
    writer.clear();
    for_each_row(keys, [&](uint32_t row) {
      writer.add(row == kNoRow ? entry_bytes(fallback, 0) : entry_bytes(values_, row));
    });
    writer.write(keys.shape(), out);
    return;
  }
  const size_t width = size_of(dtype);
  std::byte* next = out.allocate(dtype, keys.shape()).mutable_data();
  for_each_row(keys, [&](uint32_t row) {
    copy_values(dtype, next, row == kNoRow ? fallback.data() : values_.data() + (row * width), 1);
    next += width;
  });
}

}  // namespace feedline
