// The ops that decode the features of prepared datasets.

#include <libdeflate.h>

#include "expr/trace.h"
#include "support.h"

namespace feedline::test {
namespace {

Tensor zlib_of(const std::string& text) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(6);
  std::string stream(text.size() + 100, '\0');
  stream.resize(
      libdeflate_zlib_compress(compressor, text.data(), text.size(), stream.data(), stream.size()));
  libdeflate_free_compressor(compressor);
  return Tensor::scalar(Bytes(stream));
}

Tensor result_of_op(std::string_view op, const Tensor& input, Attrs attrs = {}) {
  return apply_op(op, std::vector{Value(input)}, std::move(attrs))[0].tensor();
}

// `op` of each row of `input`.
Tensor row_by_row(std::string_view op, const Tensor& input, Attrs attrs = {}) {
  const auto trace = Trace::begin("row", {{input.dtype(), input.shape().without(0)}});
  const GraphPtr body = trace->finish(apply_op(op, trace->arguments(), std::move(attrs))).graph;
  return result_of_op("map_rows", input, {{"body", body}});
}

TEST(Inflate, GrowsUpToTheLimit) {
  const std::string text(100'000, 'a');
  const int64_t usual = limit(Limit::kRecordBytes);
  set_limit(Limit::kRecordBytes, 100'000);
  EXPECT_EQ(result_of_op("inflate", zlib_of(text)), Tensor::scalar(Bytes(text)));
  EXPECT_TRUE(fails([&] { result_of_op("inflate", zlib_of(text + "a")); }, Code::kResourceExhausted,
                    {"record_bytes"}));
  set_limit(Limit::kRecordBytes, usual);
}

TEST(Inflate, RefusesEveryCutStream) {
  const Bytes whole = *zlib_of("some text").data<Bytes>();
  for (size_t size = 0; size < whole.view().size(); ++size) {
    const Tensor cut = Tensor::scalar(Bytes(whole.view().substr(0, size)));
    EXPECT_TRUE(fails([&] { result_of_op("inflate", cut); }, Code::kDataLoss, {"zlib"}));
  }
}

TEST(MapRows, StacksStrings) {
  const std::vector<Bytes> texts = {Bytes(std::string(500, 'a')), Bytes(), Bytes("b")};
  std::vector<Bytes> streams;
  streams.reserve(texts.size());
  for (const Bytes& text : texts) {
    streams.push_back(*zlib_of(std::string(text.view())).data<Bytes>());
  }
  EXPECT_EQ(row_by_row("inflate", Tensor::of(streams)), Tensor::of(texts));
  streams[2] = Bytes("junk");
  EXPECT_TRUE(
      fails([&] { row_by_row("inflate", Tensor::of(streams)); }, Code::kDataLoss, {"row 2"}));
}

TEST(MapRows, StacksNumbersOrNoRows) {
  const Attrs to_uint16 = {{"dtype", DType::kUInt16}};
  const Tensor bytes = Tensor::of<uint8_t>({1, 0, 0, 1, 2, 1}).reshaped({3, 2});
  EXPECT_EQ(row_by_row("from_bytes", bytes, to_uint16), Tensor::of<uint16_t>({1, 256, 258}));
  EXPECT_EQ(row_by_row("from_bytes", Tensor(DType::kUInt8, {0, 5, 2}), to_uint16).shape(),
            Shape({0, 5}));
  EXPECT_TRUE(fails([&] { result_of_op("from_bytes", bytes.reshaped({2, 3}), to_uint16); },
                    Code::kInvalidArgument, {"last axis"}));
}

}  // namespace
}  // namespace feedline::test
