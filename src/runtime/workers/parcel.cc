#include "runtime/workers/parcel.h"

#include <cstring>

namespace feedline {
namespace {

// It tells a worker of another release, whose messages may differ, before anything else is read.
constexpr Format kParcelFormat{"FLWK", "message between a run and its worker", 1};
constexpr size_t kSmallestKeptApart = size_t{64} << 10;

template <class Owner>
Tensor bytes_owned_by(const std::shared_ptr<Owner>& owner, const void* data, size_t size) {
  return Tensor::borrow(DType::kUInt8, {static_cast<int64_t>(size)}, data, owner);
}

}  // namespace

void ParcelWriter::values(std::span<const Tensor> values) {
  count(values.size());
  for (const Tensor& value : values) {
    const bool is_apart =
        value.dtype() != DType::kString && value.byte_size() >= kSmallestKeptApart;
    flag(is_apart);
    if (!is_apart) {
      tensor(value);
      continue;
    }
    spec({value.spec()});
    arrays_.push_back(
        bytes_owned_by(std::make_shared<Tensor>(value), value.data(), value.byte_size()));
  }
}

void ParcelWriter::large_string(std::string bytes) {
  flag(bytes.size() >= kSmallestKeptApart);
  if (bytes.size() < kSmallestKeptApart) {
    string(bytes);
    return;
  }
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  arrays_.push_back(bytes_owned_by(owner, owner->data(), owner->size()));
}

Parcel ParcelWriter::finish() { return {seal(kParcelFormat, take()), std::move(arrays_)}; }

ParcelReader::ParcelReader(const Parcel& parcel)
    : Reader(unseal(kParcelFormat, parcel.head)), arrays_(parcel.arrays) {}

const Tensor& ParcelReader::next_array() {
  if (arrays_.empty()) damaged("a message lacks an array");
  return std::exchange(arrays_, arrays_.subspan(1))[0];
}

Element ParcelReader::values() {
  Element values(length());
  for (Tensor& value : values) {
    if (!flag()) {
      value = tensor();
      continue;
    }
    const ElementSpec one = spec();
    if (one.size() != 1 || one[0].dtype == DType::kString) damaged("an array has no spec");
    value = Tensor(one[0].dtype, one[0].shape);
    const Tensor& bytes = next_array();
    if (bytes.byte_size() != value.byte_size()) damaged("an array has the wrong size");
    std::memcpy(value.mutable_data(), bytes.data(), bytes.byte_size());
  }
  return values;
}

std::string_view ParcelReader::large_string() {
  if (!flag()) return string();
  const Tensor& bytes = next_array();
  return {bytes.data<char>(), bytes.byte_size()};
}

}  // namespace feedline
