#include "kernels/lookup_table.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/fail.h"
#include "base/utf8.h"
#include "base/wire.h"

namespace feedline {
namespace {

// What is hashed and compared: a string's text, or a number's bytes.
std::string_view entry_bytes(const Tensor& entries, int64_t index) {
  if (entries.dtype() == DType::kString) return entries.data<Bytes>()[index].view();
  const size_t width = size_of(entries.dtype());
  return {entries.data<char>() + (index * width), width};
}

uint64_t folded_product(uint64_t a, uint64_t b) {
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return static_cast<uint64_t>(product >> 64U) ^ static_cast<uint64_t>(product);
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
    const Mark mark(entry_bytes(keys, row));
    Bucket& bucket = buckets_[bucket_of(keys, row, mark)];
    if (bucket.row == kNoRow) {
      bucket = {mark.first, mark.last, mark.size, row};
      if (values.dtype() != DType::kString) {
        std::memcpy(bucket.value.data(), entry_bytes(values, row).data(), size_of(values.dtype()));
      }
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

// Loads that overlap cover any size from 4 to 16, and three bytes any smaller one. Both are done,
// one of them on zeros, so that there is no branch on the size to mispredict.
inline LookupTable::Mark::Mark(std::string_view key)
    : first(0), last(0), size(static_cast<uint32_t>(std::min<size_t>(key.size(), UINT32_MAX))) {
  static constexpr std::array<char, 4> kZeros{};
  if (!is_whole()) {
    first = hash_bytes(key);
  } else if (size > 0) {
    const auto is_long = static_cast<size_t>(size >= 4);
    const std::array<const char*, 3> sources = {kZeros.data(), &key.front(), kZeros.data()};
    const auto four_at = [&](size_t offset) {
      uint32_t word = 0;
      std::memcpy(&word, sources[is_long] + (offset * is_long), sizeof(word));
      return uint64_t{word};
    };
    const auto one_at = [&](size_t offset) {
      return uint64_t{static_cast<uint8_t>(sources[1 + is_long][offset * (1 - is_long)])};
    };
    const size_t step = size_t{size} / 8 * 4;  // 0, 4, or 8 for a key of 16.
    first = four_at(0) << 32U | four_at(step);
    first |= one_at(0) << 16U | one_at(size / 2) << 8U | one_at(size - 1);
    last = four_at(size - 4) << 32U | four_at(size - 4 - step);
  }
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  hash = static_cast<uint32_t>(folded_product(folded_product(first + size, kOdd) ^ last, kOdd));
}

inline size_t LookupTable::bucket_of(const Tensor& keys, int64_t index, const Mark& mark) const {
  const size_t mask = buckets_.size() - 1;
  for (size_t place = mark.hash & mask;; place = (place + 1) & mask) {
    const Bucket& bucket = buckets_[place];
    if (bucket.row == kNoRow) return place;
    const uint64_t difference =
        (bucket.first ^ mark.first) | (bucket.last ^ mark.last) | (bucket.size ^ mark.size);
    if (difference != 0) continue;
    if (mark.is_whole() || entry_bytes(keys_, bucket.row) == entry_bytes(keys, index)) return place;
  }
}

// A key's bucket is a likely cache miss. So those of a block of keys are asked for before any is
// read.
template <class Visit>
void LookupTable::for_each_bucket(const Tensor& keys, const Visit& visit) const {
  constexpr int64_t kKeysAtOnce = 32;
  std::array<Mark, kKeysAtOnce> marks;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (int64_t first = 0; first < keys.size(); first += kKeysAtOnce) {
    const int64_t count = std::min(kKeysAtOnce, keys.size() - first);
    for (int64_t i = 0; i < count; ++i) {
      marks[i] = Mark(entry_bytes(keys, first + i));
      __builtin_prefetch(&buckets_[marks[i].hash & (buckets_.size() - 1)]);
    }
    for (int64_t i = 0; i < count; ++i) visit(buckets_[bucket_of(keys, first + i, marks[i])]);
  }
}

void LookupTable::look_up(const Tensor& keys, const Tensor& fallback, StringWriter& writer,
                          Slot& out) const {
  const DType dtype = values_.dtype();
  if (dtype == DType::kString) {
    writer.clear();
    for_each_bucket(keys, [&](const Bucket& found) {
      writer.add(found.row == kNoRow ? entry_bytes(fallback, 0) : entry_bytes(values_, found.row));
    });
    writer.write(keys.shape(), out);
    return;
  }
  std::byte* next = out.allocate(dtype, keys.shape()).mutable_data();
  const auto copy_each = [&](auto width) {
    for_each_bucket(keys, [&](const Bucket& found) {
      std::memcpy(next, found.row == kNoRow ? fallback.data() : found.value.data(), width);
      next += width;
    });
  };
  if (size_of(dtype) == sizeof(int64_t)) {
    copy_each(std::integral_constant<size_t, sizeof(int64_t)>());
  } else {
    copy_each(size_of(dtype));
  }
}

}  // namespace feedline
