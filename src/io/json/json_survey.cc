#include "io/json/json_survey.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/fail.h"
#include "base/utf8.h"
#include "io/json/json_lines.h"
#include "io/record_file.h"

namespace feedline {
namespace {

template <class T>
bool digits_fit(std::string_view digits) {
  T value{};
  return std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc();
}

bool is_at_or_under(std::string_view name, std::string_view outer) {
  return name.starts_with(outer) && (name.size() == outer.size() || name[outer.size()] == '.');
}

bool is_json_number(JsonValue::Kind kind) {
  return kind == JsonValue::Kind::kInteger || kind == JsonValue::Kind::kFloat;
}

}  // namespace

void JsonSurvey::add(const JsonValue& line) {
  JsonPath path;
  visit(line, path, 0);
}

void JsonSurvey::visit(const JsonValue& value, JsonPath& path, int rank) {
  if (value.kind == JsonValue::Kind::kList) {
    note(JsonValue(), path, rank + 1);
    value.for_each_child([&](const JsonValue& item) { visit(item, path, rank + 1); });
    return;
  }
  if (!path.empty()) note(value, path, rank);
  value.for_each_child([&](const JsonValue& member) {
    path.emplace_back(member.key);
    if (is_wanted(join(path, "."))) visit(member, path, rank);
    path.pop_back();
  });
}

void JsonSurvey::note(const JsonValue& value, const JsonPath& path, int rank) {
  using Kind = JsonValue::Kind;
  // An object whose keys are data, such as word counts, would otherwise give a field for each.
  constexpr size_t kMostFields = 4096;
  Seen& seen = seen_[path];
  if (seen_.size() > kMostFields) {
    invalid("there are over {} fields, such as {}; choose some with columns=", kMostFields,
            excerpt(join(path, ".")));
  }
  const bool is_too_deep = seen.kind != Kind::kNull && rank > seen.rank;
  if (is_too_deep || (value.kind != Kind::kNull && rank < seen.rank)) {
    invalid("{} is inside {} list(s) here, and {} before; give spec=, or leave it out of columns=",
            excerpt(join(path, ".")), rank, seen.rank);
  }
  seen.rank = std::max(seen.rank, rank);
  if (value.kind == Kind::kInteger) {
    const bool passes_int64 = !digits_fit<int64_t>(value.text);
    seen.has_negative |= value.text.starts_with('-');
    seen.passes_int64 |= passes_int64;
    seen.passes_64_bits |= passes_int64 && !digits_fit<uint64_t>(value.text);
  }
  if (value.kind == Kind::kNull || value.kind == seen.kind) return;
  const std::string name = join(path, ".");
  if (seen.kind == Kind::kNull) {
    seen.kind = value.kind;
  } else if (is_json_number(seen.kind) && is_json_number(value.kind)) {
    seen.kind = Kind::kFloat;
  } else if (!options_.dtypes.contains(name)) {
    invalid("{} is {} here, and {} before; give dtype={{{}: ...}}, or leave it out of columns=",
            excerpt(name), describe(value.kind), describe(seen.kind), excerpt(name));
  }
}

bool JsonSurvey::is_wanted(const std::string& name) const {
  return options_.columns.empty() || std::ranges::any_of(options_.columns, [&](const auto& column) {
           return is_at_or_under(name, column) || is_at_or_under(column, name);
         });
}

DType JsonSurvey::dtype_of(const std::string& name, const Seen& seen) const {
  if (const auto given = options_.dtypes.find(name); given != options_.dtypes.end()) {
    return given->second;
  }
  if (seen.kind == JsonValue::Kind::kBool) return DType::kBool;
  if (seen.kind == JsonValue::Kind::kFloat) return DType::kFloat64;
  if (seen.kind != JsonValue::Kind::kInteger) return DType::kString;
  if (seen.passes_64_bits || (seen.passes_int64 && seen.has_negative)) {
    invalid("the integers of {} fit no dtype; dtype={{{}: str}} keeps their digits", excerpt(name),
            excerpt(name));
  }
  return seen.passes_int64 ? DType::kUInt64 : DType::kInt64;
}

JsonSchema JsonSurvey::schema() const {
  JsonSchema schema;
  std::vector<std::string> names;
  for (auto entry = seen_.begin(); entry != seen_.end(); ++entry) {
    const auto& [path, seen] = *entry;
    const auto next = std::next(entry);
    const bool has_members = next != seen_.end() && next->first.size() > path.size();
    if (has_members || seen.kind == JsonValue::Kind::kObject) continue;
    names.push_back(join(path, "."));
    schema[path] = {
        dtype_of(names.back(), seen),
        in_context(excerpt(names.back()), [rank = seen.rank] { return Shape::unknown(rank); })};
  }
  for (const std::string& column : options_.columns) {
    if (std::ranges::none_of(names, [&](const auto& x) { return is_at_or_under(x, column); })) {
      invalid("the first lines have no {}; give spec=, or a larger sample_bytes=", excerpt(column));
    }
  }
  if (schema.empty()) invalid("the first lines have no fields; give spec=");
  return schema;
}

JsonSchema survey_json_files(std::span<const std::string> paths, const JsonOptions& options,
                             const std::function<void()>& between_files) {
  constexpr int64_t kBlockBytes = int64_t{64} << 10;
  if (options.sample_bytes < 1) {
    invalid("sample_bytes must be at least 1, got {}", options.sample_bytes);
  }
  const int64_t share = std::max(options.sample_bytes / std::max<int64_t>(std::ssize(paths), 1),
                                 std::min(options.sample_bytes, kBlockBytes));
  JsonSurvey survey(options);
  JsonParser parser;
  std::exception_ptr first_fault;
  int64_t surveyed = 0;
  for (const std::string& path : paths) {
    if (surveyed >= options.sample_bytes) break;
    between_files();
    RecordFile file(path, open_file(path), {json_lines_format()}, kBlockBytes);
    while (std::cmp_less(file.position().offset, share)) {
      const std::string place = text("'{}', line {}", path, file.position().number);
      const JsonValue* line = nullptr;
      try {
        const std::optional<Piece> piece = file.next();
        if (!piece) break;
        if (!piece->is_record) continue;
        line = in_context(place, [&] { return &parser.parse(piece->record); });
        surveyed += std::ssize(piece->record);
      } catch (const Error&) {
        if (is_io_failure(std::current_exception())) throw;
        if (!first_fault) first_fault = std::current_exception();
        continue;
      }
      in_context(place, [&] { survey.add(*line); });
    }
  }
  if (surveyed == 0 && first_fault) std::rethrow_exception(first_fault);
  return survey.schema();
}

}  // namespace feedline
