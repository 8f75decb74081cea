#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "feedline/tensor.h"

// The primitives of every stored format. docs/state-format.md specifies them.
namespace feedline {

class Writer {
 public:
  void count(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<char>(value | 0x80));
    bytes_.push_back(static_cast<char>(value));
  }
  void integer(int64_t value) {
    count((static_cast<uint64_t>(value) << 1) ^ (value < 0 ? UINT64_MAX : 0));
  }
  void flag(bool value) { count(value ? 1 : 0); }
  void word(uint64_t value);
  void string(std::string_view value);
  void shape(const Shape& value);
  void spec(const ElementSpec& value);
  void tensor(const Tensor& value);

  size_t size() const { return bytes_.size(); }
  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
};

// Reads what Writer wrote. Anything else gives Code::kDataLoss, and no large allocation.
// The bytes must outlive the reader.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  uint64_t count();
  // A count that is less than `bound`.
  int64_t index(int64_t bound = INT64_MAX);
  // The number of items in a list that follows, each of which takes a byte or more.
  size_t length();
  int64_t integer();
  bool flag() { return index(2) == 1; }
  uint64_t word();
  std::string_view string();
  Shape shape();
  ElementSpec spec();
  Tensor tensor();

  void expect_end() const;

 private:
  std::string_view raw(uint64_t size);

  std::string_view rest_;
};

[[noreturn]] void damaged(std::string_view what);

struct Format {
  std::string_view magic;  // Four bytes.
  std::string_view name;   // For errors.
  uint64_t version;
};

// Wraps `payload` with the format's magic and version, and a checksum.
std::string seal(const Format& format, std::string_view payload);

// The payload of sealed bytes. Throws if they are of another format, newer, or damaged.
std::string_view unseal(const Format& format, std::string_view sealed);

// XXH3, 64 bits.
uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0);

// A hash of dtype, shape and values. Past 256 MiB, evenly spaced samples stand for the values.
uint64_t hash_tensor(const Tensor& tensor);

}  // namespace feedline
