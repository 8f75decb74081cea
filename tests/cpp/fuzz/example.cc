// Example, SequenceExample and TensorProto, through the ops that parse them.

#include <stdexcept>

#include "expr/feature_spec.h"
#include "expr/trace.h"
#include "feedline/limits.h"
#include "io/tensor_proto.h"
#include "protos.h"
#include "target.h"

namespace feedline::test {
namespace {

using Layout = FeatureSpec::Layout;

// Each dtype in each layout by itself, so that one that is refused does not hide the others.
// Throws unless some of them accept the records.
void parse_in_each_layout(std::string_view op, const Tensor& records,
                          std::initializer_list<Layout> layouts) {
  bool accepted = false;
  for (const auto& [key, dtype] : {std::pair("i", DType::kInt64), std::pair("f", DType::kFloat32),
                                   std::pair("s", DType::kString)}) {
    for (const Layout layout : layouts) {
      const FeatureSpec feature{key, layout, {dtype, {2}}, true};
      std::vector<Value> inputs = {Value(records)};
      if (feature.has_default()) inputs.emplace_back(Tensor(dtype, Shape()));
      try {
        apply_op(op, inputs, feature_attrs({&feature, 1}));
        accepted = true;
      } catch (const Error& error) {
        if (error.code() != Code::kInvalidArgument) throw std::logic_error(error.what());
      }
    }
  }
  if (!accepted) invalid("every layout refused it");
}

void fuzz_example(std::string_view input) {
  parse_in_each_layout("parse_example", Tensor::of<Bytes>({Bytes(input), Bytes(input)}),
                       {Layout::kFixed, Layout::kPadded, Layout::kSparse});
}

void fuzz_sequence_example(std::string_view input) {
  parse_in_each_layout("parse_single_sequence_example", Tensor::scalar(Bytes(input)),
                       {Layout::kFixed, Layout::kFixedSteps, Layout::kSparseSteps});
}

void fuzz_tensor_proto(std::string_view input) {
  // A mutated shape may be filled with one value.
  const int64_t usual_limit = limit(Limit::kRecordBytes);
  set_limit(Limit::kRecordBytes, 1 << 16);
  Slot read;
  bool accepted = false;
  for (int dtype = 0; dtype <= static_cast<int>(DType::kString) && !accepted; ++dtype) {
    try {
      read_tensor_proto(Bytes(input), static_cast<DType>(dtype), read);
      accepted = true;
    } catch (const Error&) {
      continue;
    }
  }
  set_limit(Limit::kRecordBytes, usual_limit);
  if (!accepted) invalid("every dtype refused it");
  Slot again;
  read_tensor_proto(write_tensor_proto(read.value()), read.value().dtype(), again);
  if (again.value() != read.value()) throw std::logic_error("a tensor changed when it was stored");
}

std::vector<std::string> example_seeds() {
  using namespace proto;
  const std::string unpacked_floats = field(2,
                                            "\x0d"
                                            "abcd"
                                            "\x0d"
                                            "efgh");
  return {
      field(1, entry("i", integers({1, 300})) + entry("f", field(2, field(1, "abcdefgh"))) +
                   entry("s", field(1, field(1, "a") + field(1, "")))),
      field(1, entry("i", integers({0, 1, 2, 3, 4, 5, 6, 7, 200, 70000, -1, 1 << 30, 5, 6}))),
      field(1, entry("i", field(3, "\x08\x01\x08\x02"))) + field(1, entry("f", unpacked_floats))};
}

std::vector<std::string> sequence_example_seeds() {
  using namespace proto;
  const std::string pair = field(1, integers({1, 300}));
  const std::string strings = field(1, field(1, field(1, "a") + field(1, "bc")));
  return {example_seeds()[0] + field(2, entry("i", pair + pair) + entry("s", strings)),
          field(2, entry("f", field(1, field(2, field(1, "abcd"))) + field(1, "")))};
}

std::vector<std::string> tensor_proto_seeds() {
  using namespace proto;
  const std::string three = field(2, field(2, "\x08\x03"));
  return {std::string(write_tensor_proto(Tensor::of<int32_t>({1, 2}).reshaped({2, 1})).view()),
          std::string(write_tensor_proto(Tensor::of<Bytes>({Bytes("a"), Bytes()})).view()),
          "\x08\x07" + three + field(4, "\x01\x02\x01wxyz"),
          "\x08\x01" + three + field(5, "abcdefgh"),
          "\x08\x02" + three + field(6, "abcdefgh"),
          "\x08\x09" + three + field(10, encode_varints(std::vector<int64_t>{-1, 300})),
          "\x08\x13" + three + "\x68\x05"};
}

const bool kExampleTargetsRegistered =
    register_fuzz_target({"example", fuzz_example, example_seeds}) &&
    register_fuzz_target({"sequence_example", fuzz_sequence_example, sequence_example_seeds}) &&
    register_fuzz_target({"tensor_proto", fuzz_tensor_proto, tensor_proto_seeds});

}  // namespace
}  // namespace feedline::test
