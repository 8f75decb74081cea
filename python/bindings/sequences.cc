#include "stages/sequences.h"

#include "bindings/bind.h"
#include "bindings/padding.h"
#include "bindings/user_code.h"

namespace feedline::python {
namespace {

using stages::Bucketing;
using stages::Packing;

Plan bucket_plan(const Plan& input, const TracedFunction& length, std::vector<double> boundaries,
                 std::vector<int64_t> batch_sizes, Bucketing::Pad pad, const PaddedDims& dims,
                 const PaddingValues& values, bool drop_remainder) {
  stages::RowPadding padding = row_padding("bucket_by_sequence_length", dims, values);
  return {stages::bucket_by_sequence_length(
      input.stage, length, /*ordered=*/true,
      {std::move(boundaries), std::move(batch_sizes), pad, std::move(padding), drop_remainder})};
}

Plan pack_plan(const Plan& input, std::vector<int64_t> lengths, Packing::Split split,
               int64_t open_rows, const PaddingValues& values, std::vector<int64_t> places) {
  return {stages::pack(input.stage, {std::move(lengths), split, open_rows, padding_tensors(values),
                                     std::move(places)})};
}

Plan tokenize_plan(const Plan& input, nb::handle encoder, std::string description,
                   const Signature& signature, std::vector<int64_t> texts,
                   std::vector<int64_t> sources) {
  return {stages::tokenize(
      input.stage, {make_callback(encoder, std::move(description), signature), std::move(texts),
                    std::ssize(signature.spec) - 1, std::move(sources)})};
}

}  // namespace

const bool kSequencesBound = register_bindings([](nb::module_& module) {
  nb::enum_<Bucketing::Pad>(module, "BucketPad")
      .value("to_longest", Bucketing::Pad::kToLongest)
      .value("to_boundary", Bucketing::Pad::kToBoundary)
      .value("none", Bucketing::Pad::kNot);
  nb::enum_<Packing::Split>(module, "PackSplit")
      .value("never", Packing::Split::kNever)
      .value("long", Packing::Split::kLong)
      .value("always", Packing::Split::kAlways);
  module.def("bucket_by_sequence_length", bucket_plan)
      .def("rebatch", method(stages::rebatch))
      .def("pack", pack_plan)
      .def("tokenize", tokenize_plan);
});

}  // namespace feedline::python
