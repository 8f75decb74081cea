// Ops that parse Example and SequenceExample records. FeatureSpec describes their arguments.

#include <algorithm>

#include "expr/feature_spec.h"
#include "expr/ops/string_arguments.h"
#include "io/file.h"
#include "kernels/feature_rows.h"

namespace feedline {
namespace {

enum class ParseOf : uint8_t { kExample, kExamples, kSequenceExample };

void require_records(ParseOf what, const Shape& shape) {
  if (what != ParseOf::kExamples) require_scalar(shape, "serialized");
  if (shape.rank() > 1) invalid("serialized must be a scalar or a vector, got shape {}", shape);
}

void require_default(const FeatureSpec& feature, int64_t size) {
  const bool is_padding = feature.layout == FeatureSpec::Layout::kPadded;
  const int64_t needed = is_padding ? 1 : feature.item.shape.num_elements();
  if (size != Shape::kUnknown && size != needed) {
    invalid("default_value must have {} values, got {}", needed, size);
  }
}

// `rows` is the shape of the records, or of the steps.
void add_feature_outputs(const FeatureSpec& feature, const Shape& rows,
                         std::vector<ValueInfo>& outputs) {
  const DType dtype = feature.item.dtype;
  if (feature.is_sparse()) {
    const int64_t rank = rows.has_rank() ? rows.rank() + 1 : Shape::kUnknown;
    outputs.push_back({.spec = {DType::kInt64, {Shape::kUnknown, rank}}});
    outputs.push_back({.spec = {dtype, {Shape::kUnknown}}});
    outputs.push_back({.spec = {DType::kInt64, {rank}}});
    return;
  }
  Shape shape = feature.item.shape;
  if (feature.layout == FeatureSpec::Layout::kPadded) {
    shape = shape.with_inserted(0, Shape::kUnknown);
  }
  if (rows.rank() == 1) shape = shape.with_inserted(0, rows[0]);
  outputs.push_back({.spec = {dtype, rows.has_rank() ? shape : Shape::unknown()}});
}

std::vector<ValueInfo> infer_parse(ParseOf what, const OpUse& use) {
  require_string(use.dtype(0), "serialized");
  require_records(what, use.shape(0));
  const std::vector<FeatureSpec> features = read_feature_specs(use.attrs);
  if (std::ranges::count_if(features, &FeatureSpec::has_default) + 1 != std::ssize(use.inputs)) {
    invalid("it cannot take {} inputs", use.inputs.size());
  }
  const Shape records = what == ParseOf::kExamples ? use.shape(0) : Shape();
  std::vector<ValueInfo> outputs;
  size_t input = 1;
  for (const FeatureSpec& feature : features) {
    in_context(text("feature '{}'", feature.key), [&] {
      if (feature.is_list() && what != ParseOf::kSequenceExample) {
        invalid("an Example has no feature lists");
      }
      if (feature.has_default()) {
        const TensorSpec& given = use.input(input++).spec;
        if (given.dtype != feature.item.dtype) {
          fail(Code::kWrongType, "default_value must be {}, got {}", feature.item.dtype,
               given.dtype);
        }
        require_default(feature, given.shape.num_elements());
      }
      add_feature_outputs(feature, feature.is_list() ? Shape::unknown(1) : records, outputs);
    });
  }
  return outputs;
}

class ExampleParser {
 public:
  ExampleParser(ParseOf what, const Attrs& attrs)
      : what_(what), features_(read_feature_specs(attrs)) {
    for (const FeatureSpec& feature : features_) finder_.want(section_of(feature), feature.key);
  }

  void operator()(const Call& call) {
    const Tensor& serialized = call.input(0);
    require_records(what_, serialized.shape());
    is_batch_ = serialized.shape().rank() == 1;
    records_ = {serialized.data<Bytes>(), static_cast<size_t>(serialized.size())};
    find_features();
    size_t input = 1;
    size_t output = 0;
    for (size_t i = 0; i < features_.size(); ++i) {
      const FeatureSpec& feature = features_[i];
      try {
        collect_rows(i);
        write(feature, feature.has_default() ? &call.input(input++) : nullptr, call, output);
      } catch (Error& error) {
        error.prefix(place_of_error(feature));
        throw;
      }
      output += feature.num_outputs();
    }
  }

 private:
  static example::Section section_of(const FeatureSpec& feature) {
    return feature.is_list() ? example::Section::kFeatureLists : example::Section::kFeatures;
  }

  void find_features() {
    const size_t count = features_.size();
    found_.resize(records_.size() * count);
    for (size_t r = 0; r < records_.size(); ++r) {
      try {
        finder_.find(records_[r].view(), std::span(found_).subspan(r * count, count));
      } catch (Error& error) {
        error.prefix(text("{} is not a valid {}", name_of_record(r),
                          what_ == ParseOf::kSequenceExample ? "SequenceExample" : "Example"));
        throw;
      }
    }
  }

  void collect_rows(size_t index) {
    const FeatureSpec& feature = features_[index];
    rows_.reset(feature.item.dtype, is_batch_ || feature.is_list());
    for (size_t r = 0; r < records_.size(); ++r) {
      const example::Finder::Found& found = found_[(r * features_.size()) + index];
      if (!found) {
        if (feature.required) refuse_missing(feature, r);
        if (!feature.is_list()) rows_.add_missing();
      } else if (feature.is_list()) {
        steps_.clear();
        example::split_steps(*found, steps_);
        for (const std::string_view step : steps_) rows_.add(records_[r], step);
      } else {
        rows_.add(records_[r], *found);
      }
    }
  }

  void write(const FeatureSpec& feature, const Tensor* fallback, const Call& call, size_t output) {
    if (fallback) require_default(feature, fallback->size());
    if (feature.is_sparse()) {
      rows_.write_sparse(call.output(output), call.output(output + 1), call.output(output + 2));
    } else if (feature.layout == FeatureSpec::Layout::kPadded) {
      rows_.write_padded(feature.item.shape, *fallback, call.output(output));
    } else {
      rows_.write_fixed(feature.item.shape, fallback, call.output(output));
    }
  }

  [[noreturn]] void refuse_missing(const FeatureSpec& feature, size_t r) const {
    invalid("it is missing, and has no {}; {} has {}",
            feature.is_list() ? "allow_missing" : "default_value", name_of_record(r),
            example::describe_keys(records_[r].view(), section_of(feature)));
  }

  std::string name_of_record(size_t r) const {
    if (!is_batch_) return "the record";
    const std::string place = place_of(records_[r]);
    return text("row {} of the batch{}", r, place.empty() ? place : text(" ({})", place));
  }

  std::string place_of_error(const FeatureSpec& feature) const {
    std::string name = text("feature{} '{}'", feature.is_list() ? " list" : "", feature.key);
    const std::optional<size_t> row = rows_.faulty_row();
    if (!row) return name;
    return text("{} in {}", name, feature.is_list() ? text("step {}", *row) : name_of_record(*row));
  }

  ParseOf what_;
  std::vector<FeatureSpec> features_;
  example::Finder finder_;

  // Of the present call.
  std::span<const Bytes> records_;
  bool is_batch_ = false;
  std::vector<example::Finder::Found> found_;  // By record, then feature.
  std::vector<std::string_view> steps_;
  FeatureRows rows_;
};

Op parsing_op(std::string_view name, ParseOf what) {
  return {.name = name,
          .max_inputs = Op::kAnyNumber,
          .infer = [what](const OpUse& use) { return infer_parse(what, use); },
          .prepare = [what](const OpUse& use) { return Kernel(ExampleParser(what, use.attrs)); }};
}

const bool kParseExampleOpsRegistered = register_ops({
    parsing_op("parse_single_example", ParseOf::kExample),
    parsing_op("parse_example", ParseOf::kExamples),
    parsing_op("parse_single_sequence_example", ParseOf::kSequenceExample),
});

}  // namespace
}  // namespace feedline
