#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/fail.h"
#include "expr/user_code.h"
#include "feedline/tensor.h"

namespace feedline {

struct Graph;
struct Op;
using GraphPtr = std::shared_ptr<const Graph>;

// The order of the alternatives is part of the plan format.
using Attr = std::variant<int64_t, std::vector<int64_t>, std::string, DType, ElementSpec, GraphPtr,
                          CallbackPtr>;

// The arguments of an op that are fixed when it is traced.
class Attrs : public std::map<std::string, Attr, std::less<>> {
 public:
  using map::map;

  // Nothing if it is absent. Throws if it has another type.
  template <class T>
  std::optional<T> find_as(std::string_view name) const {
    const auto entry = find(name);
    if (entry == end()) return std::nullopt;
    const T* value = std::get_if<T>(&entry->second);
    if (!value) fail(Code::kWrongType, "attribute '{}' has the wrong type", name);
    return *value;
  }

  template <class T>
  T get(std::string_view name) const {
    std::optional<T> value = find_as<T>(name);
    if (!value) invalid("attribute '{}' is missing", name);
    return *std::move(value);
  }

  bool flag(std::string_view name) const { return find_as<int64_t>(name).value_or(0) != 0; }
};

// Integers of which only some may be known.
using Hints = std::vector<std::optional<int64_t>>;

// What tracing knows of a value.
struct ValueInfo {
  TensorSpec spec;
  Tensor constant{};  // Its contents, if they are fixed.
  Hints hints{};      // Else perhaps some of them, so that `[n, 28, 28]` gives a partial shape.

  static ValueInfo of(const Tensor& tensor) { return {.spec = tensor.spec(), .constant = tensor}; }
};

using ValueId = int;

struct GraphNode {
  const Op* op = nullptr;
  Attrs attrs;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  // Where several maps are fused into one graph: which of them this node came from.
  int first_segment = 0;
  int segment = 0;
};

// A traced function. A value is an input, a constant, or an output of exactly one node, and nodes
// come after those that they read. Immutable once built.
struct Graph {
  std::string name;
  std::vector<ValueInfo> values;
  std::vector<ValueId> inputs;
  std::vector<GraphNode> nodes;
  std::vector<ValueId> outputs;

  ValueId add_value(ValueInfo info);
  ElementSpec spec_of(const std::vector<ValueId>& ids) const;

  // These look into nested graphs too.
  bool has_op_with(uint32_t flags) const;
  // Whether a native op draws, and has no seed of its own.
  bool draws_without_seed() const;
  std::vector<UserCodePtr> user_code() const;
};

// How far a graph may be rewritten.
enum class Rewriting : uint8_t {
  kOff,
  kKeepingFailures,  // Every input that fails as written still does, so ignore_errors drops it.
  kFull,             // An error in work whose result is unused may be lost.
};

// The node's op, or for a fused node its parts: "cast+divide".
std::string name_of(const GraphNode& node);

}  // namespace feedline
