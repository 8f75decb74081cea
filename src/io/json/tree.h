#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace feedline {

// A value in a parsed line. What it holds comes right after it.
struct JsonValue {
  // kFloat is a number with a point or an exponent, or NaN or Infinity as Python writes them.
  enum class Kind : uint8_t { kNull, kBool, kInteger, kFloat, kString, kList, kObject };

  std::string_view key;   // In its object.
  std::string_view text;  // A string unescaped; any other scalar as written, so no digit is lost.
  Kind kind = Kind::kNull;
  uint32_t size = 0;    // How many items or members it has.
  uint32_t extent = 1;  // Itself, and all that it holds at any depth.

  template <class Visit>
  void for_each_child(const Visit& visit) const {
    for (const JsonValue* child = this + 1; child < this + extent; child += child->extent) {
      visit(*child);
    }
  }

  // The last member with this key, or null.
  const JsonValue* find(std::string_view name) const {
    const JsonValue* found = nullptr;
    for_each_child([&](const JsonValue& child) { found = child.key == name ? &child : found; });
    return found;
  }
};

// "a list".
std::string_view describe(JsonValue::Kind kind);

// Keeps its memory from line to line. One thread at a time. A copy shares nothing.
class JsonParser {
 public:
  JsonParser();
  JsonParser(const JsonParser& other);
  JsonParser& operator=(const JsonParser&) = delete;
  ~JsonParser();

  // Checks all of `line`, which must be one object. The result is valid until the next call.
  const JsonValue& parse(std::string_view line);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace feedline
