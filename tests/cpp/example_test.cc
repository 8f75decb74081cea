// The edges of the code that parses Examples, and of sparse tensors.

#include <hwy/targets.h>

#include <random>

#include "expr/feature_spec.h"
#include "expr/trace.h"
#include "fuzz/protos.h"
#include "kernels/sparse.h"
#include "support.h"

namespace feedline::test {
namespace {

void check_mixed_varints() {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const int most_bits = 1 + (round % 64);
    std::vector<int64_t> values(random() % 100);
    for (int64_t& value : values) {
      value = static_cast<int64_t>(random() >> (63 - (random() % most_bits)));
    }
    // With no terminator after it, so that the sanitizers see a read past the end.
    const std::string encoded = encode_varints(values);
    const std::vector<char> exact(encoded.begin(), encoded.end());
    const std::string_view packed(exact.data(), exact.size());
    std::vector<int64_t> out(round % 3 == 0 ? random() % 110 : values.size());
    ASSERT_EQ(count_varints(packed), values.size());
    ASSERT_EQ(decode_varints(packed, out), values.size());
    const size_t written = std::min(out.size(), values.size());
    out.resize(written);
    values.resize(written);
    ASSERT_EQ(out, values);
  }
}

TEST(Varints, SurviveAnyMixOfLengthsAndAnyRoom) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check_mixed_varints();
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Varints, MustEnd) {
  std::vector<int64_t> out(99);
  const std::string start(31, '\x01');
  EXPECT_TRUE(fails([&] { decode_varints(start + "\x80", out); }, Code::kInvalidArgument, {"end"}));
  EXPECT_TRUE(fails([&] { decode_varints(start + std::string(11, '\x80') + start, out); },
                    Code::kInvalidArgument, {"ten bytes"}));
}

TEST(Examples, EmptyStepsGetNoRoomForALargeShape) {
  std::string steps;
  for (int i = 0; i < 1000; ++i) steps += proto::field(1, "");
  const Value record(Tensor::scalar(Bytes(proto::field(2, proto::entry("a", steps)))));
  const FeatureSpec feature{"a", FeatureSpec::Layout::kFixedSteps, {DType::kInt64, {1 << 30}}};
  EXPECT_TRUE(fails(
      [&] {
        apply_op("parse_single_sequence_example", {&record, 1}, feature_attrs({&feature, 1}));
      },
      Code::kInvalidArgument, {"'a' in step 0", "0 values"}));
}

TEST(Examples, TheKeysThatAnErrorListsStayOnOneLine) {
  const std::string entry = proto::entry("two\nlines", proto::integers({1}));
  const Value record(Tensor::scalar(Bytes(proto::field(1, entry))));
  const FeatureSpec feature{"a", FeatureSpec::Layout::kFixed, {DType::kInt64, Shape()}, true};
  EXPECT_TRUE(
      fails([&] { apply_op("parse_single_example", {&record, 1}, feature_attrs({&feature, 1})); },
            Code::kInvalidArgument, {"missing", R"('two\x0alines')"}));
}

TEST(SparseTensors, RowsComeBackFromTheirBoxesInOrder) {
  const Sparse whole(Tensor::of<int64_t>({2, 1, 0, 3, 2, 0}).reshaped({3, 2}),
                     Tensor::of<Bytes>({Bytes("a"), Bytes("b"), Bytes("c")}),
                     Tensor::of<int64_t>({4, 5}));
  Slot boxes;
  whole.box_rows(boxes);
  std::array<Slot, 3> parts;
  Sparse::unbox(boxes.value(), DType::kString, parts[0], parts[1], parts[2]);
  EXPECT_EQ(show({parts[0].value(), parts[1].value(), parts[2].value()}),
            "[[0,3],[2,1],[2,0]]:[b,a,c]:[4,5]");
}

TEST(SparseTensors, WriteNothingOutsideTheirShape) {
  for (const int64_t place : {int64_t{-1}, int64_t{3}, INT64_MAX}) {
    const Sparse sparse(Tensor::of<int64_t>({place, 0}).reshaped({1, 2}), Tensor::of<float>({1}),
                        Tensor::of<int64_t>({3, 2}));
    Slot out;
    EXPECT_TRUE(fails([&] { sparse.to_dense(Tensor::scalar(0.0F), false, out); },
                      Code::kInvalidArgument, {"outside"}));
    EXPECT_TRUE(fails([&] { sparse.box_rows(out); }, Code::kInvalidArgument, {"outside"}));
  }
}

}  // namespace
}  // namespace feedline::test
