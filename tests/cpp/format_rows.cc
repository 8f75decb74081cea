// The conformance rows of JSON Lines, tar shards and Parquet.

#include <array>
#include <numeric>

#include "api/access.h"
#include "conformance.h"
#include "expr/ops/json_fields.h"
#include "fuzz/file_bytes.h"
#include "fuzz/tar_bytes.h"
#include "io/arrow/c_data.h"
#include "stages/parquet/parquet.h"
#include "stages/records.h"
#include "stages/stages.h"

namespace feedline::test {
namespace {

StagePtr records_of_files(std::string_view format, const std::vector<Bytes>& paths) {
  return stages::records(stages::from_tensor_slices(std::vector{Value(Tensor::of(paths))}), format);
}

// Its fourth line is cut.
Dataset json_objects() {
  static const Bytes first(write_file("0.jsonl", "{\"n\":0}\n\n{\"n\":1}\r\n{\"n\":\n{\"n\":2}"));
  static const Bytes second(write_file("1.jsonl", compressed("{\"n\":3}\n", Compression::kGzip)));
  const StagePtr lines = records_of_files("jsonl", {first, second});
  const std::shared_ptr<Trace> trace = Trace::begin("parse", lines->spec());
  const std::vector fields = {make_field({"n"}, kInt, Tensor(), false)};
  const TracedFunction parse = trace->finish(parse_json_line(trace->arguments()[0], fields));
  return DatasetAccess::wrap(stages::map(lines, parse, std::nullopt)).ignore_errors();
}

Dataset tar_samples(Compression compression) {
  const auto write = [](std::string_view name, Compression kind) {
    const std::string bytes = tar_member("d/", "", '5') + tar_member("a.x", "A") +
                              tar_member("a.y", "") + tar_member("b.x", "B") + tar_end();
    return Bytes(write_file(std::string(name),
                            kind == Compression::kNone ? bytes : compressed(bytes, kind)));
  };
  static const Bytes plain = write("plain.tar", Compression::kNone);
  static const Bytes gzip = write("gzip.tar", Compression::kGzip);
  const Bytes& second = compression == Compression::kNone ? plain : gzip;
  return DatasetAccess::wrap(records_of_files("webdataset", {plain, second})).map([](X x) {
    return call_op("tar_sample", {x[0], Tensor::of<Bytes>({Bytes("x")}), Tensor::of<Bytes>({})});
  });
}

// Stands for the library. Group g has g rows, which count on from 10 g in a column "n"; but the
// group of two is damaged, if `has_damage`.
class NumberedGroups final : public Callback {
 public:
  explicit NumberedGroups(bool has_damage) : has_damage_(has_damage) {}

  std::string describe() const override { return "numbered groups"; }

  Element call(const Element& arguments) const override {
    const int64_t rows = integer_at(arguments[2]);
    if (has_damage_ && rows == 2) return {Tensor::scalar(int64_t{0}), Tensor::scalar(Bytes("two"))};
    auto* made = new Exported{std::vector<int64_t>(rows)};
    std::iota(made->values.begin(), made->values.end(), 10 * rows);
    made->buffers[1] = made->values.data();
    made->column = {.length = rows, .n_buffers = 2, .buffers = made->buffers.data()};
    // NOLINTBEGIN(performance-no-int-to-ptr)
    *reinterpret_cast<ArrowArray*>(integer_at(arguments[5])) = {
        .length = rows,
        .n_buffers = 1,
        .n_children = 1,
        .buffers = made->buffers.data(),
        .children = &made->child,
        .release = [](ArrowArray* array) { delete static_cast<Exported*>(array->private_data); },
        .private_data = made};
    static ArrowSchema column{.format = "l", .name = "n"};
    static ArrowSchema* child = &column;
    *reinterpret_cast<ArrowSchema*>(integer_at(arguments[6])) = {
        .format = "+s", .n_children = 1, .children = &child};
    // NOLINTEND(performance-no-int-to-ptr)
    return {Tensor::scalar(8 * rows), Tensor::scalar(Bytes())};
  }

 private:
  struct Exported {
    std::vector<int64_t> values;
    std::array<const void*, 2> buffers{};
    ArrowArray column{};
    ArrowArray* child = &column;
  };

  bool has_damage_;
};

Dataset parquet_rows(bool shuffle, bool has_damage) {
  static const std::string path = write_file("groups.parquet", "only its version is read");
  stages::ParquetFile file = stages::ParquetFile::look_at(path);
  file.group_rows = {0, 1, 2, 3};
  return DatasetAccess::wrap(stages::parquet({{file},
                                              {make_field({"n"}, kInt, Tensor(), true)},
                                              std::make_shared<NumberedGroups>(has_damage)},
                                             shuffle, std::nullopt));
}

std::vector<Row> format_rows() {
  const TensorSpec string{DType::kString, Shape()};
  constexpr const char* kRows = "10 20 21 30 31 32";
  // clang-format off
  return {
    {"jsonl", [](In) { return json_objects(); }, "0 1 2 3", nullptr, kUnknown},
    {"webdataset", [](In) { return tar_samples(Compression::kGzip); }, "a:A b:B a:A b:B", nullptr, kUnknown, 0, {string, string}},
    {"webdataset_indexed", [](In) { return tar_samples(Compression::kNone).indexed(); },
     "a:A b:B a:A b:B", nullptr, 4, Row::kIndexable, {string, string}},
    {"parquet", [](In) { return parquet_rows(false, false); }, kRows, nullptr, 6},
    {"parquet_shuffled", [](In) { return parquet_rows(true, false).shuffle(3); }, kRows, nullptr, 6, Row::kShuffled},
    {"parquet_damaged", [](In) { return parquet_rows(false, true).ignore_errors(); }, "10 30 31 32", nullptr, kUnknown},
  };
  // clang-format on
}

const bool kFormatRowsRegistered = register_rows(format_rows);

}  // namespace
}  // namespace feedline::test
