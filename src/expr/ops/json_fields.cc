// Inputs: the line, then two constants for each field: its path and its fallback. The attributes
// `outputs` and `inferred` have the rest of each.

#include "expr/ops/json_fields.h"

#include "expr/op.h"
#include "io/json/json_field.h"

namespace feedline {
namespace {

std::vector<JsonFieldReader> json_field_readers(const OpUse& use) {
  const auto specs = use.attrs.get<ElementSpec>("outputs");
  const auto inferred = use.attrs.get<std::vector<int64_t>>("inferred");
  if (use.input(0).spec != TensorSpec{DType::kString, Shape()} ||
      use.inputs.size() != 1 + (2 * specs.size()) || inferred.size() != specs.size()) {
    invalid("it takes one string, and a path and a fallback for each field");
  }
  std::vector<JsonFieldReader> readers;
  for (size_t i = 0; i < specs.size(); ++i) {
    const Tensor& keys = use.input(1 + (2 * i)).constant;
    const Tensor& fallback = use.input(2 + (2 * i)).constant;
    if (!keys || !fallback) invalid("paths and fallbacks must be constant");
    std::vector<std::string> path;
    for (const Bytes& key : keys.values<Bytes>()) path.emplace_back(key.view());
    readers.emplace_back(make_field(std::move(path), specs[i],
                                    fallback.size() > 0 ? fallback : Tensor(), inferred[i] != 0));
  }
  return readers;
}

std::vector<ValueInfo> infer_json_fields(const OpUse& use) {
  json_field_readers(use);
  std::vector<ValueInfo> outputs;
  for (const TensorSpec& spec : use.attrs.get<ElementSpec>("outputs")) outputs.push_back({spec});
  return outputs;
}

Kernel prepare_json_fields(const OpUse& use) {
  return [readers = json_field_readers(use), parser = JsonParser()](const Call& call) mutable {
    const JsonValue& line = parser.parse(call.input(0).data<Bytes>()->view());
    for (size_t i = 0; i < readers.size(); ++i) readers[i].read(line, call.output(i));
  };
}

const bool kJsonFieldsRegistered = register_ops({
    {.name = "json_fields",
     .min_inputs = 3,
     .max_inputs = Op::kAnyNumber,
     .infer = infer_json_fields,
     .prepare = prepare_json_fields},
});

}  // namespace

std::vector<Value> parse_json_line(const Value& line, std::span<const Field> fields) {
  std::vector<Value> inputs = {line};
  ElementSpec specs;
  std::vector<int64_t> inferred;
  for (const Field& field : fields) {
    inputs.emplace_back(Tensor::of(std::vector<Bytes>(field.path.begin(), field.path.end())));
    inputs.emplace_back(field.fallback);
    specs.push_back(field.spec);
    inferred.push_back(field.is_inferred);
  }
  return apply_op("json_fields", inputs, {{"outputs", specs}, {"inferred", inferred}});
}

}  // namespace feedline
