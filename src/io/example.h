#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/tensor.h"

// The wire format of Example and SequenceExample. Everything here views the record's bytes, and
// throws Code::kInvalidArgument where they are malformed.
namespace feedline::example {

// The two maps of a SequenceExample, by field number. An Example has only the first.
enum class Section : uint8_t { kFeatures = 1, kFeatureLists = 2 };

// A BytesList, FloatList or Int64List.
class List {
 public:
  // `dtype` is string, float32 or int64.
  List(DType dtype, std::string_view message) : message_(message), dtype_(dtype) {}

  // The list of a Feature, which is empty if it has none. Throws if it has another dtype.
  static List of_feature(DType dtype, std::string_view feature) {
    return {dtype, message_of(dtype, feature)};
  }

  size_t size() const;
  // No less than size(), and free to compute.
  size_t size_bound() const { return message_.size(); }

  // Returns size(), and writes up to `room` values to `out` from `offset` on. `record` holds the
  // list, and strings may share it.
  size_t read(const Bytes& record, Tensor& out, size_t offset, size_t room) const;

 private:
  // A view is returned in registers, where a List would go through memory.
  static std::string_view message_of(DType dtype, std::string_view feature);

  std::string_view message_;
  DType dtype_;
};

// Finds the entries that are wanted in one pass over a record.
class Finder {
 public:
  // A Feature, or a FeatureList, that the record may lack.
  using Found = std::optional<std::string_view>;

  // Its result is the next of find()'s. Throws if it is wanted already.
  void want(Section section, std::string key);

  // As in TensorFlow, the last entry of a key counts, and a Feature with no list is absent.
  void find(std::string_view record, std::span<Found> out) const;

 private:
  struct Key {
    std::string text;
    size_t place;
  };
  using Keys = std::vector<Key>;  // Shortest first, so that most comparisons read no text.

  static Keys::const_iterator seek(const Keys& keys, std::string_view key);

  Keys features_;
  Keys feature_lists_;
};

// Appends the Features of a FeatureList.
void split_steps(std::string_view feature_list, std::vector<std::string_view>& out);

// "'a', 'b'": some keys of a record that find() has accepted, for errors.
std::string describe_keys(std::string_view record, Section section);

}  // namespace feedline::example
