#include "io/example.h"

#include <algorithm>
#include <cstring>

#include "base/utf8.h"
#include "io/example_wire.h"
#include "io/varints.h"

namespace feedline::example {
namespace {

using protobuf::contents_of;
using protobuf::fields_of;
using protobuf::refuse_field;
using protobuf::Wire;

// These three return how many values the list has, and write as many as fit.

size_t read_string_list(std::string_view list, const Bytes& record, std::span<Bytes> out) {
  size_t count = 0;
  for_each_item(list, [&](protozero::pbf_reader& item) {
    const std::string_view value = contents_of(item);
    if (count < out.size()) out[count] = record.part(value);
    ++count;
  });
  return count;
}

size_t read_float_list(std::string_view list, std::span<float> out) {
  size_t count = 0;
  for_each_item(list, [&](protozero::pbf_reader& item) {
    if (item.has_wire_type(Wire::fixed32)) {
      const uint32_t bits = item.get_fixed32();
      if (count < out.size()) std::memcpy(&out[count], &bits, sizeof(bits));
      ++count;
      return;
    }
    const std::string_view packed = contents_of(item);
    if (packed.size() % sizeof(float) != 0) invalid("its floats take {} bytes", packed.size());
    if (count < out.size()) {
      std::memcpy(&out[count], packed.data(),
                  std::min(packed.size(), out.subspan(count).size_bytes()));
    }
    count += packed.size() / sizeof(float);
  });
  return count;
}

size_t read_integer_list(std::string_view list, std::span<int64_t> out) {
  size_t count = 0;
  for_each_item(list, [&](protozero::pbf_reader& item) {
    if (item.has_wire_type(Wire::varint)) {
      const int64_t value = item.get_int64();
      if (count < out.size()) out[count] = value;
      ++count;
    } else {
      count += decode_varints(contents_of(item), out.subspan(std::min(count, out.size())));
    }
  });
  return count;
}

size_t count_integer_list(std::string_view list) {
  size_t count = 0;
  for_each_item(list, [&](protozero::pbf_reader& item) {
    if (item.has_wire_type(Wire::varint)) {
      item.skip();
      ++count;
    } else {
      count += count_varints(contents_of(item));
    }
  });
  return count;
}

}  // namespace

// What runs for each feature is flattened: the messages are so small that calls outweigh the work.
[[gnu::flatten]] std::string_view List::message_of(DType dtype, std::string_view feature) {
  return protobuf::checked([&] {
    protozero::pbf_reader field = fields_of(feature);
    if (!field.next()) return std::string_view();
    if (field.tag() > kListDTypes.size()) refuse_field(field);
    if (const DType held = kListDTypes[field.tag() - 1]; held != dtype) {
      invalid("it holds {} values, not {}", held, dtype);
    }
    const std::string_view list = contents_of(field);
    if (field.next()) refuse_field(field);
    return list;
  });
}

size_t List::size() const {
  return protobuf::checked([&] {
    if (dtype_ == DType::kInt64) return count_integer_list(message_);
    if (dtype_ == DType::kFloat32) return read_float_list(message_, {});
    return read_string_list(message_, Bytes(), {});
  });
}

[[gnu::flatten]] size_t List::read(const Bytes& record, Tensor& out, size_t offset,
                                   size_t room) const {
  return protobuf::checked([&] {
    if (dtype_ == DType::kInt64) {
      return read_integer_list(message_, {out.mutable_data<int64_t>() + offset, room});
    }
    if (dtype_ == DType::kFloat32) {
      return read_float_list(message_, {out.mutable_data<float>() + offset, room});
    }
    return read_string_list(message_, record, {out.mutable_data<Bytes>() + offset, room});
  });
}

Finder::Keys::const_iterator Finder::seek(const Keys& keys, std::string_view key) {
  return std::ranges::partition_point(keys, [key](const Key& each) {
    return each.text.size() != key.size() ? each.text.size() < key.size() : each.text < key;
  });
}

void Finder::want(Section section, std::string key) {
  const size_t place = features_.size() + feature_lists_.size();
  Keys& keys = section == Section::kFeatures ? features_ : feature_lists_;
  const auto next = seek(keys, key);
  if (next != keys.end() && next->text == key) invalid("feature '{}' is named twice", key);
  keys.insert(next, {std::move(key), place});
}

[[gnu::flatten]] void Finder::find(std::string_view record, std::span<Found> out) const {
  std::ranges::fill(out, std::nullopt);
  // Records that are joined end to end make one record, so a section may come many times.
  const auto search = [&](uint32_t number, std::string_view map) {
    const bool is_features = number == static_cast<uint32_t>(Section::kFeatures);
    if (!is_features && number != static_cast<uint32_t>(Section::kFeatureLists)) return;
    if (!is_features && feature_lists_.empty()) return;
    const Keys& keys = is_features ? features_ : feature_lists_;
    for_each_entry(map, [&](std::string_view key, std::string_view value) {
      if (is_features && value.empty()) return;
      const auto wanted = seek(keys, key);
      if (wanted != keys.end() && wanted->text == key) out[wanted->place] = value;
    });
  };
  protobuf::checked([&] { protobuf::for_each_part(record, search); });
}

void split_steps(std::string_view feature_list, std::vector<std::string_view>& out) {
  protobuf::checked([&] {
    for_each_item(feature_list,
                  [&](protozero::pbf_reader& item) { out.push_back(contents_of(item)); });
  });
}

std::string describe_keys(std::string_view record, Section section) {
  constexpr size_t kMostKeys = 20;
  std::vector<std::string> keys;
  protobuf::for_each_part(record, [&](uint32_t number, std::string_view map) {
    if (number != static_cast<uint32_t>(section)) return;
    for_each_entry(map, [&](std::string_view key, std::string_view value) {
      if (keys.size() > kMostKeys || (section == Section::kFeatures && value.empty())) return;
      keys.push_back(keys.size() == kMostKeys ? "..." : excerpt(key));
    });
  });
  return keys.empty() ? "none" : join(keys);
}

}  // namespace feedline::example
