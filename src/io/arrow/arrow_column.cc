#include "io/arrow/arrow_column.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/fail.h"
#include "base/utf8.h"

namespace feedline {
namespace {

bool arrow_bit(const void* bits, int64_t index) {
  return ((static_cast<const uint8_t*>(bits)[index / 8] >> (index % 8)) & 1) != 0;
}

// Dates, times and durations are their integers.
std::optional<DType> dtype_of_arrow(std::string_view format) {
  using enum DType;
  constexpr std::string_view kLetters = "bcsilCSILefg";
  constexpr DType kDTypes[] = {kBool,   kInt8,   kInt16,  kInt32,   kInt64,   kUInt8,
                               kUInt16, kUInt32, kUInt64, kFloat16, kFloat32, kFloat64};
  if (format == "u" || format == "U" || format == "z" || format == "Z") return kString;
  if (format.starts_with("w:")) return kString;
  if (format == "tdD" || format == "tts" || format == "ttm") return kInt32;
  if (format.starts_with('t') && !format.starts_with("ti")) return kInt64;
  const size_t index = format.size() == 1 ? kLetters.find(format) : std::string_view::npos;
  return index < kLetters.size() ? std::optional(kDTypes[index]) : std::nullopt;
}

}  // namespace

ArrowColumn::Level ArrowColumn::Level::of(const ArrowArray* array, std::string_view format) {
  if (format == "+s") return {array, Kind::kStruct};
  if (format == "+l" || format == "+m" || format == "u" || format == "z")
    return {array, Kind::kOffsets};
  if (format == "+L" || format == "U" || format == "Z") return {array, Kind::kLargeOffsets};
  if (!format.starts_with("+w:") && !format.starts_with("w:")) return {array, Kind::kValues};
  Level level{array, Kind::kFixed};
  const std::string_view digits = format.substr(format.find(':') + 1);
  std::from_chars(digits.data(), digits.data() + digits.size(), level.width);
  return level;
}

int64_t ArrowColumn::Level::start_of(int64_t index) const {
  index += array->offset;
  if (kind == Kind::kOffsets) return static_cast<const int32_t*>(array->buffers[1])[index];
  if (kind == Kind::kLargeOffsets) return static_cast<const int64_t*>(array->buffers[1])[index];
  return kind == Kind::kFixed ? index * width : index;
}

bool ArrowColumn::Level::is_null(int64_t index) const {
  return array->null_count != 0 && array->buffers[0] &&
         !arrow_bit(array->buffers[0], index + array->offset);
}

ArrowColumn::ArrowColumn(const ArrowBatch& batch, const Field& field) : field_(&field) {
  using Kind = Level::Kind;
  const auto require = [&](bool holds) {
    if (!holds) fail(Code::kDataLoss, "it has no {} of {}", excerpt(field.name()), field.spec);
  };
  const ArrowSchema* schema = &batch.schema;
  const ArrowArray* array = &batch.array;
  size_t keys = 0;
  int axis = 0;
  for (;;) {
    const std::string_view format = schema->format;
    const Level level = Level::of(array, format);
    if (!format.starts_with('+')) {
      require(!schema->dictionary && dtype_of_arrow(format) == field.spec.dtype);
      require(keys == field.path.size() && axis == field.spec.shape.rank());
      leaf_ = level;
      return;
    }
    int64_t child = 0;
    if (level.kind == Kind::kStruct) {
      require(keys < field.path.size());
      while (child < schema->n_children && schema->children[child]->name != field.path[keys]) {
        ++child;
      }
      ++keys;
    } else {
      require(level.kind != Kind::kValues && axis < field.spec.shape.rank());
      const int64_t dim = field.spec.shape[axis++];
      require(dim < 0 || (level.kind == Kind::kFixed && dim == level.width));
    }
    require(child < schema->n_children);
    outer_.push_back(level);
    schema = schema->children[child];
    array = array->children[child];
  }
}

void ArrowColumn::descend(const Level& level, Run& run) const {
  const bool is_list = level.kind != Level::Kind::kStruct;
  if (run.count == 0) {  // An empty array may have no offsets.
    if (is_list) run.shape.push_back(level.width);
    run.gaps.clear();
    return;
  }
  const int64_t length = level.start_of(run.first + 1) - level.start_of(run.first);
  for (int64_t i = run.first; i < run.first + run.count; ++i) {
    if (level.is_null(i)) run.gaps.emplace_back(i, i + 1);
    const int64_t other = level.start_of(i + 1) - level.start_of(i);
    if (other != length) field_->refuse_uneven(length, other);
  }
  for (auto& [begin, end] : run.gaps) {
    begin = level.start_of(begin);
    end = level.start_of(end);
  }
  if (is_list) run.shape.push_back(length);
  run.first = level.start_of(run.first);
  run.count *= length;
}

void ArrowColumn::read(int64_t row, Slot& out) const {
  Run run{.first = row};
  for (const Level& level : outer_) descend(level, run);
  const DType dtype = field_->spec.dtype;
  Tensor& tensor = out.allocate(dtype, run.shape);
  if (run.count == 0) return;
  copy(run.first, tensor);
  const auto fill = [&](int64_t index) {
    copy_values(dtype, tensor.mutable_data() + ((index - run.first) * size_of(dtype)),
                field_->missing_value(), 1);
  };
  for (int64_t i = run.first; leaf_.array->null_count != 0 && i < run.first + run.count; ++i) {
    if (leaf_.is_null(i)) fill(i);
  }
  for (const auto& [begin, end] : run.gaps) {
    for (int64_t i = begin; i < end; ++i) fill(i);
  }
}

void ArrowColumn::copy(int64_t first, Tensor& out) const {
  const ArrowArray& array = *leaf_.array;
  if (out.dtype() == DType::kString) {
    const auto* bytes = static_cast<const char*>(array.buffers[array.n_buffers - 1]);
    for (Bytes& value : out.mutable_values<Bytes>()) {
      const int64_t start = leaf_.start_of(first++);
      value = Bytes(std::string_view(bytes + start, leaf_.start_of(first) - start));
    }
  } else if (out.dtype() == DType::kBool) {
    for (bool& value : out.mutable_values<bool>()) {
      value = arrow_bit(array.buffers[1], leaf_.start_of(first++));
    }
  } else {
    const auto* values = static_cast<const std::byte*>(array.buffers[1]);
    copy_values(out.dtype(), out.mutable_data(),
                values + (leaf_.start_of(first) * size_of(out.dtype())), out.size());
  }
}

}  // namespace feedline
