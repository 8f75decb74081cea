#include "base/wire.h"

#include <xxhash.h>
#ifdef FEEDLINE_XXH_DISPATCH
#include <xxh_x86dispatch.h>  // The same hashes, with the widest vectors that the machine has.
#endif

#include <bit>
#include <cstring>

#include "base/dtypes.h"
#include "base/fail.h"

namespace feedline {
namespace {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

std::string_view raw_values(const Tensor& tensor) {
  return {tensor.data<char>(), tensor.byte_size()};
}

}  // namespace

void Writer::word(uint64_t value) { bytes_.append(reinterpret_cast<char*>(&value), sizeof value); }

void Writer::string(std::string_view value) {
  count(value.size());
  bytes_ += value;
}

void Writer::shape(const Shape& value) {
  integer(value.rank());
  for (const int64_t dim : value) integer(dim);
}

void Writer::spec(const ElementSpec& value) {
  count(value.size());
  for (const TensorSpec& component : value) {
    count(static_cast<uint64_t>(component.dtype));
    shape(component.shape);
  }
}

void Writer::tensor(const Tensor& value) {
  count(static_cast<uint64_t>(value.dtype()));
  shape(value.shape());
  if (value.dtype() == DType::kString) {
    for (const Bytes& item : value.values<Bytes>()) string(item.view());
  } else {
    bytes_ += raw_values(value);
  }
}

void damaged(std::string_view what) { fail(Code::kDataLoss, "the bytes are damaged: {}", what); }

std::string_view Reader::raw(uint64_t size) {
  if (size > rest_.size()) damaged("they end too early");
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

uint64_t Reader::count() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(raw(1)[0]);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  damaged("a number is too long");
}

int64_t Reader::index(int64_t bound) {
  const uint64_t value = count();
  if (std::cmp_greater_equal(value, bound)) damaged(text("{} is out of range", value));
  return static_cast<int64_t>(value);
}

size_t Reader::length() {
  const uint64_t value = count();
  if (value > rest_.size()) damaged(text("a list of {} does not fit", value));
  return value;
}

int64_t Reader::integer() {
  const uint64_t value = count();
  return static_cast<int64_t>((value >> 1) ^ -(value & 1));
}

uint64_t Reader::word() {
  uint64_t value = 0;
  std::memcpy(&value, raw(sizeof value).data(), sizeof value);
  return value;
}

std::string_view Reader::string() { return raw(count()); }

Shape Reader::shape() {
  const int64_t rank = integer();
  if (rank < -1 || rank > Shape::kMaxRank) damaged(text("a rank is {}", rank));
  Shape value = Shape::unknown(rank);
  for (int axis = 0; axis < rank; ++axis) {
    value[axis] = integer();
    if (value[axis] < Shape::kUnknown) damaged(text("a dimension is {}", value[axis]));
  }
  return value;
}

ElementSpec Reader::spec() {
  ElementSpec value(length());
  for (TensorSpec& component : value) {
    component.dtype = static_cast<DType>(index(kNumDTypes));
    component.shape = shape();
  }
  return value;
}

Tensor Reader::tensor() {
  const auto dtype = static_cast<DType>(index(kNumDTypes));
  const Shape dims = shape();
  const size_t least_bytes_each = dtype == DType::kString ? 1 : size_of(dtype);
  if (static_cast<uint64_t>(dims.num_elements()) > rest_.size() / least_bytes_each) {
    damaged(text("a tensor of shape {} does not fit", dims));
  }
  Tensor value(dtype, dims);
  if (dtype == DType::kString) {
    for (Bytes& item : value.mutable_values<Bytes>()) item = Bytes(string());
  } else {
    raw(value.byte_size()).copy(value.mutable_data<char>(), value.byte_size());
  }
  if (dtype == DType::kBool) {  // Any other byte in a bool would be undefined behaviour.
    for (uint8_t& byte : std::span(value.mutable_data<uint8_t>(), value.size())) {
      byte = byte == 0 ? 0 : 1;
    }
  }
  return value;
}

void Reader::expect_end() const {
  if (!rest_.empty()) damaged(text("{} are left over", rest_.size()));
}

std::string seal(const Format& format, std::string_view payload) {
  Writer writer;
  writer.count(format.version);
  writer.string(payload);
  std::string sealed = writer.take();
  sealed.insert(0, format.magic);
  writer.word(hash_bytes(sealed));
  return sealed += writer.take();
}

std::string_view unseal(const Format& format, std::string_view sealed) {
  if (!sealed.starts_with(format.magic)) {
    fail(Code::kDataLoss, "the bytes are damaged, or are not a Feedline {}", format.name);
  }
  if (sealed.size() < format.magic.size() + sizeof(uint64_t)) damaged("they end too early");
  const std::string_view body = sealed.substr(0, sealed.size() - sizeof(uint64_t));
  if (Reader(sealed.substr(body.size())).word() != hash_bytes(body)) {
    damaged(text("the {}'s checksum does not match", format.name));
  }
  Reader reader(body.substr(format.magic.size()));
  if (const uint64_t version = reader.count(); version != format.version) {
    fail(Code::kFailedPrecondition, "the {} has format version {}, but this Feedline reads {}",
         format.name, version, format.version);
  }
  const std::string_view payload = reader.string();
  reader.expect_end();
  return payload;
}

uint64_t hash_bytes(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t hash_tensor(const Tensor& tensor) {
  Writer header;
  header.spec({tensor.spec()});
  uint64_t hash = hash_bytes(header.take());
  if (tensor.dtype() == DType::kString) {
    for (const Bytes& item : tensor.values<Bytes>()) hash = hash_bytes(item.view(), hash);
    return hash;
  }
  // A memory map may be far larger than memory.
  constexpr size_t kLargestRead = size_t{256} << 20;
  constexpr size_t kSamples = 256;
  constexpr size_t kSampleSize = 4096;
  const std::string_view bytes = raw_values(tensor);
  if (bytes.size() <= kLargestRead) return hash_bytes(bytes, hash);
  for (size_t sample = 0; sample < kSamples; ++sample) {
    hash = hash_bytes(bytes.substr(sample * (bytes.size() / kSamples), kSampleSize), hash);
  }
  return hash;
}

}  // namespace feedline
