#pragma once

#include <vector>

#include "base/slot.h"
#include "io/field.h"
#include "io/json/tree.h"

namespace feedline {

// Takes one field from parsed lines. One thread at a time.
class JsonFieldReader {
 public:
  explicit JsonFieldReader(Field field);

  void read(const JsonValue& line, Slot& out);

 private:
  // `value` is null if it is missing. It lies `keys` along the path, and inside `axis` lists.
  void gather(const JsonValue* value, size_t keys, size_t axis);
  void gather_missing(size_t axis);
  void set_length(size_t axis, int64_t length);
  template <class T>
  T convert(const JsonValue& value) const;
  [[noreturn]] void refuse(const JsonValue& value) const;

  Field field_;
  std::vector<int64_t> dims_;
  std::vector<const JsonValue*> values_;  // Null where one is missing.
};

}  // namespace feedline
