// simdjson's On Demand interface, since its DOM refuses a line for one NaN or one integer past 64
// bits. It checks only what is visited, so everything is, and it leaves numbers as text.

#include "io/json/tree.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/fail.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace feedline {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

// Nothing if it is no scalar of JSON.
std::optional<JsonValue::Kind> kind_of_token(std::string_view token) {
  using Kind = JsonValue::Kind;
  const auto pass = [&](char mark) {
    const bool is_there = token.starts_with(mark);
    if (is_there) token.remove_prefix(1);
    return is_there;
  };
  const auto pass_digits = [&] {
    size_t count = 0;
    while (count < token.size() && token[count] >= '0' && token[count] <= '9') ++count;
    token.remove_prefix(count);
    return count > 0;
  };
  if (token == "null") return Kind::kNull;
  if (token == "true" || token == "false") return Kind::kBool;
  if (token == "NaN") return Kind::kFloat;
  pass('-');
  if (token == "Infinity") return Kind::kFloat;
  if (!pass('0') && !pass_digits()) return std::nullopt;
  if (token.empty()) return Kind::kInteger;
  if (pass('.') && !pass_digits()) return std::nullopt;
  if (pass('e') || pass('E')) {
    if (!pass('+')) pass('-');
    if (!pass_digits()) return std::nullopt;
  }
  return token.empty() ? std::optional(Kind::kFloat) : std::nullopt;
}

}  // namespace

class JsonParser::State {
 public:
  const JsonValue& parse(std::string_view line) {
    line_ = line;
    const size_t start = line.find_first_not_of(kJsonSpace);
    if (start == std::string_view::npos || line[start] != '{') {
      const bool is_array = start != std::string_view::npos && line[start] == '[';
      invalid("each line must be one JSON object, but this is {}{}", excerpt(line),
              is_array ? "; if the file is one JSON array, jq -c '.[]' makes lines of it" : "");
    }
    padded_.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
    values_.clear();
    values_.push_back({.kind = JsonValue::Kind::kObject});
    simdjson::ondemand::document document =
        take(parser_.iterate(padded_.data(), line.size(), padded_.size()));
    add_members(take(document.get_object()), 1);
    values_[0].extent = values_.size();
    if (const char* rest = nullptr; document.current_location().get(rest) == simdjson::SUCCESS) {
      invalid("each line must be one JSON object, and end with a line feed, but {} follows it",
              excerpt(line.substr(rest - padded_.data())));
    }
    return values_[0];
  }

 private:
  template <class T>
  T take(simdjson::simdjson_result<T> result) const {
    if (result.error() != simdjson::SUCCESS) refuse(result.error());
    return std::move(result).value_unsafe();
  }

  [[noreturn]] void refuse(simdjson::error_code code) const {
    if (code == simdjson::UTF8_ERROR) {
      invalid("the line is not UTF-8, which JSON must be: {}", excerpt(line_));
    }
    if (code == simdjson::INCOMPLETE_ARRAY_OR_OBJECT || code == simdjson::UNCLOSED_STRING) {
      invalid("the line does not end with its object, which may be cut short or span lines: {}",
              excerpt(line_));
    }
    if (code == simdjson::MEMALLOC) throw std::bad_alloc();
    invalid("the line is not valid JSON ({}): {}", simdjson::error_message(code), excerpt(line_));
  }

  // To the last value.
  void add_members(simdjson::ondemand::object object, int depth) {
    const size_t place = values_.size() - 1;
    for (auto entry : object) {
      simdjson::ondemand::field member = take(std::move(entry));
      const std::string_view key = take(member.unescaped_key());
      add(member.value(), key, depth);
      ++values_[place].size;
    }
  }

  void add(simdjson::ondemand::value value, std::string_view key, int depth) {
    std::string_view token = value.raw_json_token();
    const size_t place = values_.size();
    values_.push_back({.key = key});
    if (token.starts_with('"')) {
      values_[place].kind = JsonValue::Kind::kString;
      values_[place].text = take(value.get_string());
    } else if (token.starts_with('{')) {
      values_[place].kind = JsonValue::Kind::kObject;
      add_members(take(value.get_object()), deeper(depth));
    } else if (token.starts_with('[')) {
      values_[place].kind = JsonValue::Kind::kList;
      depth = deeper(depth);
      for (auto item : take(value.get_array())) {
        add(take(item), {}, depth);
        ++values_[place].size;
      }
    } else {
      while (!token.empty() && std::ranges::count(kJsonSpace, token.back()) > 0) {
        token.remove_suffix(1);
      }
      const std::optional<JsonValue::Kind> kind = kind_of_token(token);
      if (!kind) invalid("{} is no JSON value, in {}", excerpt(token), excerpt(line_));
      values_[place].kind = *kind;
      values_[place].text = token;
    }
    values_[place].extent = values_.size() - place;
  }

  static int deeper(int depth) {
    // Whatever the limit is raised to, the stack and simdjson have theirs.
    constexpr int kDeepest = 1000;
    require_within(Limit::kNesting, depth + 1, "the line");
    if (depth == kDeepest) fail(Code::kResourceExhausted, "the line nests over {} deep", kDeepest);
    return depth + 1;
  }

  simdjson::ondemand::parser parser_;
  std::string_view line_;
  std::string padded_;
  std::vector<JsonValue> values_;
};

std::string_view describe(JsonValue::Kind kind) {
  constexpr std::array<std::string_view, 7> kNames = {"null",     "a bool", "an integer", "a float",
                                                      "a string", "a list", "an object"};
  return kNames.at(static_cast<size_t>(kind));
}

JsonParser::JsonParser() = default;
JsonParser::JsonParser(const JsonParser& /*other*/) {}
JsonParser::~JsonParser() = default;

const JsonValue& JsonParser::parse(std::string_view line) {
  if (!state_) state_ = std::make_unique<State>();
  return state_->parse(line);
}

}  // namespace feedline
