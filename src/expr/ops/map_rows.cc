// The op that runs the graph "body" on each row of its inputs, and stacks each of its results. The
// last "captures" inputs are passed whole.

#include "expr/ops/arguments.h"
#include "expr/ops/turns.h"

namespace feedline {
namespace {

// The length that two inputs share, where either may be unknown.
int64_t shared_length(int64_t so_far, const Shape& shape) {
  if (!shape.has_rank()) return so_far;
  if (shape.rank() == 0) invalid("an input must have rows, got shape {}", shape);
  if (so_far != Shape::kUnknown && shape[0] != Shape::kUnknown && shape[0] != so_far) {
    invalid("the inputs have {} and {} rows", so_far, shape[0]);
  }
  return std::max(so_far, shape[0]);
}

size_t count_split_inputs(const OpUse& use) {
  const int64_t captures = use.attrs.find_as<int64_t>("captures").value_or(0);
  if (captures < 0 || captures >= std::ssize(use.inputs)) invalid("it needs an input with rows");
  return use.inputs.size() - captures;
}

std::vector<ValueInfo> infer_map_rows(const OpUse& use) {
  const auto body = use.attrs.get<GraphPtr>("body");
  if (body->inputs.size() != use.inputs.size()) invalid("the inputs do not match the body");
  if (body->has_op_with(Op::kRandom) && !use.attrs.contains("ordinal")) {
    invalid("a body that draws needs the attribute 'ordinal'");
  }
  int64_t length = Shape::kUnknown;
  for (size_t i = 0; i < count_split_inputs(use); ++i) {
    length = shared_length(length, use.shape(i));
    const TensorSpec row{use.dtype(i), use.shape(i).without(0)};
    const TensorSpec& taken = body->values[body->inputs[i]].spec;
    if (row != taken) invalid("the body takes {}, but the rows are {}", taken, row);
  }
  std::vector<ValueInfo> outputs;
  for (const TensorSpec& result : body->spec_of(body->outputs)) {
    outputs.push_back({.spec = {result.dtype, result.shape.with_inserted(0, length)}});
  }
  return outputs;
}

// Stacks one result of the body. The first row tells the shape, and the others are born in place.
class RowStack {
 public:
  explicit RowStack(const TensorSpec& spec) : spec_(spec) {}

  Slot& slot() { return slot_; }

  void before(int64_t row) {
    if (row == 0) {
      slot_.clear();
    } else {
      slot_.reserve(*stacked_, shape_, size_, row * size_);
    }
  }

  void after(int64_t row, int64_t length, Slot& out) {
    const Tensor& result = slot_.value();
    if (row == 0) {
      shape_ = result.shape();
      size_ = result.size();
      stacked_ = &out.allocate(spec_.dtype, shape_.with_inserted(0, length));
    }
    if (result.shape() != shape_) {
      invalid("row {} has shape {}, but row 0 has {}", row, result.shape(), shape_);
    }
    if (!slot_.is_reserved()) {
      std::byte* place = stacked_->mutable_data() + (row * result.byte_size());
      copy_values(spec_.dtype, place, result.data(), size_);
    }
  }

  void give_no_rows(Slot& out) const {
    Shape shape{0};
    for (const int64_t dim : spec_.shape) shape.push_back(std::max<int64_t>(dim, 0));
    out.allocate(spec_.dtype, shape);
  }

 private:
  TensorSpec spec_;
  Slot slot_;
  Tensor* stacked_ = nullptr;
  Shape shape_;
  int64_t size_ = 0;
};

class RowMapper {
 public:
  RowMapper(const OpUse& use, const GraphPtr& body)
      : body_(use, body), rows_(count_split_inputs(use)) {
    for (const TensorSpec& spec : body->spec_of(body->outputs)) stacks_.emplace_back(spec);
    for (size_t i = 0; i < rows_.size(); ++i) body_.frame().bind_input(i, rows_[i]);
    for (size_t i = 0; i < stacks_.size(); ++i) body_.frame().bind_output(i, stacks_[i].slot());
  }

  void run(const Call& call) {
    int64_t length = Shape::kUnknown;
    for (size_t i = 0; i < rows_.size(); ++i) length = shared_length(length, call.input(i).shape());
    for (size_t i = rows_.size(); i < call.num_inputs(); ++i) {
      body_.frame().bind_input(i, call.input_slot(i));
    }
    for (int64_t row = 0; row < length; ++row) {
      for (RowStack& stack : stacks_) stack.before(row);
      compute(call, row);
      for (size_t i = 0; i < stacks_.size(); ++i) stacks_[i].after(row, length, call.output(i));
    }
    for (size_t i = 0; i < stacks_.size(); ++i) {
      if (length == 0) stacks_[i].give_no_rows(call.output(i));
      stacks_[i].slot().clear();
    }
    for (Slot& row : rows_) row.clear();
  }

 private:
  void compute(const Call& call, int64_t row) {
    for (size_t i = 0; i < rows_.size(); ++i) rows_[i].assign(call.input(i).row(row));
    try {
      body_.run(call, row);
    } catch (Error& error) {
      error.prefix(text("row {}", row));
      throw;
    }
  }

  Turns body_;
  std::vector<Slot> rows_;
  std::vector<RowStack> stacks_;
};

Kernel prepare_map_rows(const OpUse& use) {
  auto mapper = std::make_shared<RowMapper>(use, use.attrs.get<GraphPtr>("body"));
  return [mapper = std::move(mapper)](const Call& call) { mapper->run(call); };
}

const bool kMapRowsRegistered = register_ops({
    {.name = "map_rows",
     .max_inputs = Op::kAnyNumber,
     .infer = infer_map_rows,
     .prepare = prepare_map_rows},
});

}  // namespace
}  // namespace feedline
