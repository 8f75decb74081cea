// Stored functions, the boxes of sparse tensors, and strings that ops or messages take apart.

#include <array>
#include <stdexcept>

#include "base/urls.h"
#include "base/utf8.h"
#include "expr/graph_wire.h"
#include "expr/trace.h"
#include "file_bytes.h"
#include "kernels/lookup_table.h"
#include "kernels/sparse.h"
#include "kernels/strings/split.h"
#include "kernels/strings/to_number.h"
#include "target.h"

namespace feedline::test {
namespace {

std::string bytes_of_graph(const Graph& graph) {
  Writer out;
  UserCodeTable table;
  write_graph(out, table, graph);
  return out.take();
}

GraphPtr graph_of_bytes(std::string_view bytes) {
  Reader in(bytes);
  return read_graph(in, {});
}

void fuzz_graph(std::string_view input) {
  const GraphPtr graph = graph_of_bytes(input);
  if (fingerprint(*graph_of_bytes(bytes_of_graph(*graph))) != fingerprint(*graph)) {
    throw std::logic_error("a function changed when it was stored");
  }
}

// It has a constant, a table that is used twice, an attribute and nested functions.
std::vector<std::string> graph_seeds() {
  const auto op = [](std::string_view name, const std::vector<Value>& inputs, Attrs attrs = {}) {
    return apply_op(name, inputs, std::move(attrs))[0];
  };
  const Value table(LookupTable::make(Tensor::of<int64_t>({1, 2}), Tensor::of<int64_t>({3, 4})));
  const Value zero(Tensor::scalar<int64_t>(0));
  const auto trace = Trace::begin("f", {{DType::kInt64, {2, 3}}, {DType::kBool, Shape()}});
  const std::vector<Value> arguments = trace->arguments();
  const Value flat = op("reshape", {arguments[0], Value(Tensor::of<int32_t>({-1}))});
  const auto looking_up = [&] {
    const auto branch = Trace::begin_branch();
    return branch->finish(std::array{op("lookup", {flat, table, zero})});
  };
  const TracedFunction if_true = looking_up();
  const Value chosen = apply_cond(arguments[1], if_true, looking_up())[0];
  const Value result = op("cast", {op("add", {chosen, flat})}, {{"dtype", DType::kFloat32}});
  return {bytes_of_graph(*trace->finish(std::array{result}).graph)};
}

// The first byte chooses the dtype.
void fuzz_sparse_box(std::string_view input) {
  if (input.empty()) return;
  const DType dtype = input[0] % 2 == 0 ? DType::kString : DType::kInt32;
  const auto box_again = [dtype](const Bytes& box) {
    std::array<Slot, 3> parts;
    Sparse::unbox(Tensor::scalar(box), dtype, parts[0], parts[1], parts[2]);
    return Sparse(parts[0].value(), parts[1].value(), parts[2].value()).box();
  };
  const Bytes box = box_again(Bytes(input.substr(1)));
  if (box_again(box) != box) throw std::logic_error("a sparse tensor changed in its box");
}

std::vector<std::string> sparse_box_seeds() {
  const auto seed = [](std::string choice, const Tensor& values) {
    const Tensor indices = Tensor::of<int64_t>({0, 1, 2, 0}).reshaped({2, 2});
    choice += Sparse(indices, values, Tensor::of<int64_t>({3, 2})).box().view();
    return choice;
  };
  return {seed("0", Tensor::of<Bytes>({Bytes("a"), Bytes()})),
          seed("1", Tensor::of<int32_t>({5, 6}))};
}

void fuzz_inflate(std::string_view input) {
  apply_op("inflate", std::array{Value(Tensor::scalar(Bytes(input)))});
}

// The second outgrows the first guess at its size.
std::vector<std::string> inflate_seeds() {
  return {compressed("a few bytes", Compression::kZlib),
          compressed(std::string(2000, 'z'), Compression::kZlib)};
}

// The first byte chooses the dtype.
void fuzz_number(std::string_view input) {
  constexpr std::array kDTypes = {DType::kInt32,  DType::kInt64,   DType::kUInt32,
                                  DType::kUInt64, DType::kFloat32, DType::kFloat64};
  if (input.empty()) return;
  std::array<std::byte, sizeof(double)> number{};
  parse_number_as(kDTypes.at(static_cast<uint8_t>(input[0]) % kDTypes.size()), input.substr(1),
                  number.data());
}

std::vector<std::string> number_seeds() {
  return {"0 -2147483648 ",        "1+7",       "24294967295",
          "318446744073709551615", "4-0x1.8p3", "51.5e-400"};
}

// With no limit on the splits, words are found 64 bytes at a time.
void fuzz_splitting(std::string_view input) {
  std::vector<std::string_view> at_once;
  std::vector<std::string_view> one_by_one;
  split_text(input, "", -1, at_once);
  split_text(input, "", INT64_MAX, one_by_one);
  if (at_once != one_by_one) throw std::logic_error("the two ways to find words disagree");
  std::vector<std::string_view> fields;
  split_text(input, ", ", -1, fields);
  if (join(fields, ", ") != input) throw std::logic_error("the fields do not make up the text");
}

std::vector<std::string> splitting_seeds() {
  return {" one, two\t\r\n, \xA0seven, ", std::string(63, 'w') + " " + std::string(64, 'w')};
}

void fuzz_message(std::string_view input) {
  is_url(input);
  const std::string shown = Error(Code::kUnknown, std::string(input)).what();
  if (!is_utf8(shown) || escape_unprintable(shown) != shown) {
    throw std::logic_error("a message is not printable");
  }
}

std::vector<std::string> message_seeds() {
  return {"cannot read 'https://user:se/cret@host:80/a b?key=1': gone",
          "s3://id:key@bucket/it's, \"http://[::1]/?q\" \xC2\x9B\xC3\xA9"};
}

const bool kValueTargetsRegistered =
    register_fuzz_target({"graph", fuzz_graph, graph_seeds}) &&
    register_fuzz_target({"sparse_box", fuzz_sparse_box, sparse_box_seeds}) &&
    register_fuzz_target({"inflate", fuzz_inflate, inflate_seeds}) &&
    register_fuzz_target({"number", fuzz_number, number_seeds}) &&
    register_fuzz_target({"splitting", fuzz_splitting, splitting_seeds}) &&
    register_fuzz_target({"message", fuzz_message, message_seeds});

}  // namespace
}  // namespace feedline::test
