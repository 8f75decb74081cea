// Ops on lookup tables. A table is an input: the constant that is its handle.

#include "base/dtypes.h"
#include "expr/ops/string_arguments.h"
#include "kernels/lookup_table.h"
#include "kernels/vocabulary.h"

namespace feedline {
namespace {

void require_known_now(const OpUse& use) {
  for (const ValueInfo* input : use.inputs) {
    if (!input->constant) invalid("a table cannot be made from traced values");
  }
}

const LookupTable& table_input(const Tensor& handle) {
  const LookupTable* table = LookupTable::of(handle);
  if (!table) invalid("the table must be a result of make_table");
  return *table;
}

VocabularyLayout vocabulary_layout(const OpUse& use) {
  require_one_string(use.input(1).spec, "delimiter");
  const auto column = [&](const std::string& name) {
    return VocabularyColumn{use.attrs.get<int64_t>(name + "_index"),
                            dtype_from_number(use.attrs.get<int64_t>(name + "_dtype"))};
  };
  return {column("key"), column("value"), std::string(one_string(use.input(1).constant, "")),
          use.attrs.find_as<int64_t>("first_number").value_or(0),
          use.attrs.find_as<int64_t>("size")};
}

std::vector<ValueInfo> infer_read_vocabulary(const OpUse& use) {
  require_known_now(use);
  require_one_string(use.input(0).spec, "filename");
  const VocabularyLayout layout = vocabulary_layout(use);
  return {{.spec = {layout.key.dtype, Shape::unknown(1)}},
          {.spec = {layout.value.dtype, Shape::unknown(1)}}};
}

Kernel prepare_read_vocabulary(const OpUse& use) {
  return [layout = vocabulary_layout(use)](const Call& call) {
    const std::string path(one_string(call.input(0), "filename"));
    const Element entries = read_vocabulary(path, open_file(path), layout);
    call.output(0).assign(entries[0]);
    call.output(1).assign(entries[1]);
  };
}

std::vector<ValueInfo> infer_make_table(const OpUse& use) {
  require_known_now(use);
  return {{.spec = {DType::kString, Shape()}}, {.spec = {DType::kInt64, Shape()}}};
}

// Gives the handle and the number of keys.
void make_lookup_table(const Call& call) {
  const Tensor handle = LookupTable::make(call.input(0), call.input(1));
  call.output(0).assign(handle);
  call.output(1).assign(Tensor::scalar(table_input(handle).keys().size()));
}

std::vector<ValueInfo> infer_export_table(const OpUse& use) {
  const LookupTable& table = table_input(use.input(0).constant);
  return {{.spec = table.keys().spec()}, {.spec = table.values().spec()}};
}

void export_lookup_table(const Call& call) {
  const LookupTable& table = table_input(call.input(0));
  call.output(0).assign(table.keys().clone());
  call.output(1).assign(table.values().clone());
}

std::vector<ValueInfo> infer_lookup(const OpUse& use) {
  const LookupTable& table = table_input(use.input(1).constant);
  if (use.dtype(0) != table.keys().dtype()) {
    fail(Code::kWrongType, "the table's keys are {}, got {}", table.keys().dtype(), use.dtype(0));
  }
  if (use.dtype(2) != table.values().dtype()) {
    fail(Code::kWrongType, "the table's values are {}, but default_value is {}",
         table.values().dtype(), use.dtype(2));
  }
  require_scalar(use.shape(2), "default_value");
  return one_output(use.dtype(2), use.shape(0));
}

Kernel prepare_lookup(const OpUse& use) {
  return [table = &table_input(use.input(1).constant),
          writer = StringWriter()](const Call& call) mutable {
    require_scalar(call.input(2).shape(), "default_value");
    table->look_up(call.input(0), call.input(2), writer, call.output());
  };
}

const bool kLookupOpsRegistered = register_ops({
    {"read_vocabulary", 2, 2, 0, infer_read_vocabulary, prepare_read_vocabulary},
    {"make_table", 2, 2, 0, infer_make_table, always(make_lookup_table)},
    {"export_table", 1, 1, 0, infer_export_table, always(export_lookup_table)},
    {"lookup", 3, 3, 0, infer_lookup, prepare_lookup},
});

}  // namespace
}  // namespace feedline
