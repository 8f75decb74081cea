#include "expr/feature_spec.h"

#include "base/dtypes.h"

namespace feedline {
namespace {

FeatureSpec decode_feature_spec(const std::string& key, std::span<const int64_t> numbers) {
  using Layout = FeatureSpec::Layout;
  if (numbers.size() < 3 || numbers[0] < 0 ||
      numbers[0] > static_cast<int64_t>(Layout::kSparseSteps)) {
    invalid("it has no valid layout");
  }
  const auto layout = static_cast<Layout>(numbers[0]);
  const DType dtype = dtype_from_number(numbers[2]);
  const Shape shape(numbers.subspan(3));
  if (dtype != DType::kInt64 && dtype != DType::kFloat32 && dtype != DType::kString) {
    fail(Code::kWrongType, "a record holds int64, float32 or string, not {}; use cast", dtype);
  }
  if (!shape.is_static()) {
    invalid("its shape must be fully known, got {}; FixedLenSequenceFeature takes any length",
            shape);
  }
  if (layout == Layout::kPadded && shape.num_elements() == 0) {
    invalid("the items of a sequence must hold values, got shape {}", shape);
  }
  const bool is_fixed = layout == Layout::kFixed || layout == Layout::kFixedSteps;
  return {key, layout, {dtype, shape}, is_fixed && numbers[1] != 0};
}

}  // namespace

Attrs feature_attrs(std::span<const FeatureSpec> features) {
  Attrs attrs;
  for (size_t i = 0; i < features.size(); ++i) {
    const FeatureSpec& feature = features[i];
    std::vector<int64_t> numbers = {static_cast<int64_t>(feature.layout), feature.required,
                                    static_cast<int64_t>(feature.item.dtype)};
    for (const int64_t dim : feature.item.shape) numbers.push_back(dim);
    attrs[text("key{}", i)] = feature.key;
    attrs[text("feature{}", i)] = std::move(numbers);
  }
  return attrs;
}

std::vector<FeatureSpec> read_feature_specs(const Attrs& attrs) {
  std::vector<FeatureSpec> features;
  while (const auto key = attrs.find_as<std::string>(text("key{}", features.size()))) {
    const auto numbers = attrs.get<std::vector<int64_t>>(text("feature{}", features.size()));
    features.push_back(
        in_context(text("feature '{}'", *key), [&] { return decode_feature_spec(*key, numbers); }));
  }
  if (features.empty()) invalid("it needs at least one feature");
  return features;
}

}  // namespace feedline
