#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "io/example.h"

namespace feedline::example {

// All that an Example or a SequenceExample holds, for a reader that does not know its keys. It
// views the record's bytes, and keeps its memory from record to record.
class Contents {
 public:
  // A Feature.
  struct Values {
    bool has_list = false;
    DType dtype = DType::kString;
    size_t size = 0;
    std::string_view message{};

    // Calls nothing for numbers.
    void for_each_string(const std::function<void(std::string_view)>& visit) const;
  };

  struct Entry {
    Section section;
    std::string_view key;
    size_t first;
    size_t count;
  };

  // Checks all of `record`, and throws Code::kInvalidArgument if it is not such a message.
  void read(std::string_view record);

  // In the record's order. A key may come twice, and a feature with no list is left out.
  std::span<const Entry> entries() const { return entries_; }

  // One for a feature, and one for each step of a feature list.
  std::span<const Values> values_of(const Entry& entry) const {
    return std::span(values_).subspan(entry.first, entry.count);
  }

 private:
  void add(Section section, std::string_view key, std::string_view value);

  std::vector<Entry> entries_;
  std::vector<Values> values_;
};

}  // namespace feedline::example
