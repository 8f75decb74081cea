#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "feedline/tensor.h"
#include "io/json/tree.h"

namespace feedline {

// Names are paths with dots between their keys.
struct JsonOptions {
  // A name stands for all that is under it. Empty for everything.
  std::vector<std::string> columns{};
  std::map<std::string, DType> dtypes{};
  int64_t sample_bytes = int64_t{1} << 20;
};

using JsonPath = std::vector<std::string>;
using JsonSchema = std::map<JsonPath, TensorSpec>;

// Learns from some lines which fields there are, and their types.
class JsonSurvey {
 public:
  explicit JsonSurvey(JsonOptions options) : options_(std::move(options)) {}

  // Throws if a field's type is at odds with an earlier line's.
  void add(const JsonValue& line);
  JsonSchema schema() const;

 private:
  struct Seen {
    JsonValue::Kind kind = JsonValue::Kind::kNull;  // Of the values, inside any lists.
    int rank = 0;                                   // At least, until there is a kind.
    bool has_negative = false;
    bool passes_int64 = false;
    bool passes_64_bits = false;
  };

  void visit(const JsonValue& value, JsonPath& path, int rank);
  void note(const JsonValue& value, const JsonPath& path, int rank);
  bool is_wanted(const std::string& name) const;
  DType dtype_of(const std::string& name, const Seen& seen) const;

  JsonOptions options_;
  std::map<JsonPath, Seen> seen_;
};

// Of the first lines of the first files. Bad lines are passed over: they fail when they are read.
JsonSchema survey_json_files(std::span<const std::string> paths, const JsonOptions& options,
                             const std::function<void()>& between_files);

}  // namespace feedline
