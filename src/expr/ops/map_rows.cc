// The op that runs the graph "body" on each row of its inputs, and stacks the results.

#include "base/shapes.h"
#include "expr/ops/arguments.h"
#include "expr/program.h"

namespace feedline {
namespace {

// The length that two inputs share, where either may be unknown.
int64_t shared_length(int64_t so_far, const Shape& shape) {
  if (shape.rank() < 1) invalid("an input must have rows, got shape {}", shape);
  if (so_far != Shape::kUnknown && shape[0] != Shape::kUnknown && shape[0] != so_far) {
    invalid("the inputs have {} and {} rows", so_far, shape[0]);
  }
  return std::max(so_far, shape[0]);
}

std::vector<ValueInfo> infer_map_rows(const OpUse& use) {
  const auto body = use.attrs.get<GraphPtr>("body");
  if (body->inputs.size() != use.inputs.size() || body->outputs.size() != 1) {
    invalid("the body must take a row of each input, and give one result");
  }
  // The rows of an element share its random position, so they would all draw alike.
  if (body->has_op_with(Op::kRandom)) fail(Code::kUnimplemented, "the body cannot draw");
  int64_t length = Shape::kUnknown;
  for (size_t i = 0; i < use.inputs.size(); ++i) {
    length = shared_length(length, use.shape(i));
    const TensorSpec row{use.dtype(i), use.shape(i).without(0)};
    const TensorSpec& taken = body->values[body->inputs[i]].spec;
    if (row != taken) invalid("the body takes {}, but the rows are {}", taken, row);
  }
  const TensorSpec& result = body->values[body->outputs[0]].spec;
  if (!result.shape.has_rank()) invalid("the rank of the body's result must be known");
  return one_output(result.dtype, result.shape.with_inserted(0, length));
}

class RowMapper {
 public:
  explicit RowMapper(const GraphPtr& body)
      : frame_(std::make_shared<Program>(body)),
        rows_(body->inputs.size()),
        spec_(body->values[body->outputs[0]].spec) {
    for (size_t i = 0; i < rows_.size(); ++i) frame_.bind_input(i, rows_[i]);
    frame_.bind_output(0, result_);
  }

  void run(const Call& call) {
    int64_t length = Shape::kUnknown;
    for (size_t i = 0; i < rows_.size(); ++i) length = shared_length(length, call.input(i).shape());
    if (length == 0) {
      call.output().allocate(spec_.dtype, shape_of_no_rows());
      return;
    }
    // The first result tells the shape, and the others are computed in place.
    result_.clear();
    compute(call, 0);
    const Shape shape = result_.value().shape();
    const int64_t size = result_.value().size();
    Tensor& stacked = call.output().allocate(spec_.dtype, shape.with_inserted(0, length));
    for (int64_t row = 0; row < length; ++row) {
      if (row > 0) {
        result_.reserve(stacked, shape, size, row * size);
        compute(call, row);
      }
      const Tensor& result = result_.value();
      if (result.shape() != shape) {
        invalid("row {} has shape {}, but row 0 has {}", row, result.shape(), shape);
      }
      if (!result_.is_reserved()) {
        std::byte* place = stacked.mutable_data() + (row * result.byte_size());
        copy_values(spec_.dtype, place, result.data(), size);
      }
    }
    result_.clear();
    for (Slot& row : rows_) row.clear();
  }

 private:
  void compute(const Call& call, int64_t row) {
    for (size_t i = 0; i < rows_.size(); ++i) rows_[i].assign(call.input(i).row(row));
    try {
      frame_.run(call.keys(), call.draw());
    } catch (Error& error) {
      error.prefix(text("row {}", row));
      throw;
    }
  }

  Shape shape_of_no_rows() const {
    Shape shape{0};
    for (const int64_t dim : spec_.shape) shape.push_back(std::max<int64_t>(dim, 0));
    return shape;
  }

  Frame frame_;
  std::vector<Slot> rows_;
  Slot result_;
  TensorSpec spec_;
};

Kernel prepare_map_rows(const OpUse& use) {
  auto mapper = std::make_shared<RowMapper>(use.attrs.get<GraphPtr>("body"));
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
