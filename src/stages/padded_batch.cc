#include <algorithm>

#include "kernels/copy.h"
#include "stages/batching.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// Whether a row can have that shape and be no larger than the padded one.
bool fits_padded_shape(const Shape& row, const Shape& padded) {
  if (!row.has_rank()) return true;
  return std::ranges::equal(row, padded, [](int64_t dim, int64_t most) {
    return most == Shape::kUnknown || dim <= most;
  });
}

// How one component is padded.
struct PaddedComponent {
  Shape shape;  // An unknown dimension is that of the batch's longest row.
  Tensor value;
};

class PaddedBatchStage final : public BatchingStage {
 public:
  PaddedBatchStage(StagePtr source, Count size, const std::vector<Shape>& shapes,
                   const Element& values, bool drop_remainder)
      : BatchingStage("padded_batch", std::move(source), std::move(size), drop_remainder) {
    for (const size_t given : {shapes.size(), values.size()}) {
      if (given != 0 && given != spec_.size()) {
        invalid("padding is given for {} components, but there are {}", given, spec_.size());
      }
    }
    for (size_t i = 0; i < spec_.size(); ++i) {
      in_context(text("component {}", i), [&] {
        add_component(input().spec()[i], shapes.empty() ? Shape::unknown() : shapes[i],
                      values.empty() ? Tensor() : values[i]);
      });
      spec_[i].shape = components_[i].shape.with_inserted(0, leading_dimension());
    }
  }

  const std::vector<PaddedComponent>& components() const { return components_; }

  uint64_t content_hash() const override {
    PlanWriter out;
    write_components(out);
    return hash_bytes(out.take());
  }

  void write(PlanWriter& out) const override {
    BatchingStage::write(out);
    write_components(out);
  }

 private:
  void add_component(const TensorSpec& row, const Shape& given, const Tensor& value) {
    const Shape& shape = given.has_rank() ? given : row.shape;
    if (!shape.has_rank()) invalid("its rank is unknown, so it needs a padded shape");
    if (!fits_padded_shape(row.shape, shape)) {
      invalid("shape {} cannot be padded to {}", row.shape, shape);
    }
    if (value && value.spec() != TensorSpec{row.dtype, Shape()}) {
      fail(value.dtype() == row.dtype ? Code::kInvalidArgument : Code::kWrongType,
           "its padding value must be a {} scalar, got {}", row.dtype, value.spec());
    }
    components_.push_back({shape, value ? value.clone() : Tensor(row.dtype, Shape())});
    if (!value) fill_zeros(components_.back().value);
  }

  void write_components(PlanWriter& out) const {
    out.count(components_.size());
    for (const PaddedComponent& component : components_) {
      out.shape(component.shape);
      out.tensor(component.value);
    }
  }

  const BatchingForm& form(Node& node) const override;

  std::vector<PaddedComponent> components_;
};

// Every row is computed before the shapes are known, and then copied. But a component that needs
// no padding is born in the batch.
class PaddedBatchEvaluator final : public BatchingEvaluator {
 public:
  PaddedBatchEvaluator(const NodeForm& form, Workspace& workspace)
      : BatchingEvaluator(form, workspace),
        row_spec_(form.node().stage().input().spec()),
        components_(static_cast<const PaddedBatchStage&>(form.node().stage()).components()) {}

 private:
  void assemble(const Recipes& rows, std::span<Slot> out) override {
    const size_t width = out.size();
    std::vector<Slot> cells(rows.size() * width);  // By row, then component.
    for (size_t i = 0; i < width; ++i) {
      if (is_born_in_batch(i)) reserve(i, cells, out[i]);
    }
    in_pieces(0, std::ssize(rows), [&](BatchingEvaluator& local, int64_t first, int64_t count) {
      Workspace& helper = static_cast<PaddedBatchEvaluator&>(local).workspace();
      for (int64_t r = first; r < first + count; ++r) {
        helper.compute(rows[r], std::span(cells).subspan(r * width, width));
      }
    });
    for (size_t i = 0; i < width; ++i) {
      if (!is_born_in_batch(i)) pad(i, padded_shape(i, rows, cells), cells, out[i]);
    }
  }

  bool is_born_in_batch(size_t i) const {
    const Shape& row = row_spec_[i].shape;
    return row.is_static() && row.is_compatible_with(components_[i].shape);
  }

  void reserve(size_t i, std::span<Slot> cells, Slot& out) const {
    const Shape& row = row_spec_[i].shape;
    const int64_t size = row.num_elements();
    const int64_t count = std::ssize(cells) / std::ssize(components_);
    Tensor& batch = out.allocate(row_spec_[i].dtype, row.with_inserted(0, count));
    for (int64_t r = 0; r < count; ++r) {
      cells[(r * components_.size()) + i].reserve(batch, row, size, r * size);
    }
  }

  Shape padded_shape(size_t i, const Recipes& rows, std::span<const Slot> cells) const {
    const Shape& wanted = components_[i].shape;
    Shape shape = wanted;
    for (size_t r = 0; r < rows.size(); ++r) {
      const Shape& row = cells[(r * components_.size()) + i].value().shape();
      if (!fits_padded_shape(row, wanted)) {
        const std::string origin = rows[r].form->origin(rows[r]);
        invalid("component {} has shape {} in row {}{}, which cannot be padded to {}", i, row, r,
                origin.empty() ? "" : text(" ({})", origin), wanted);
      }
      for (int axis = 0; axis < row.rank(); ++axis) shape[axis] = std::max(shape[axis], row[axis]);
    }
    return shape.with_inserted(0, std::ssize(rows));
  }

  void pad(size_t i, const Shape& shape, std::span<const Slot> cells, Slot& out) const {
    const Tensor& value = components_[i].value;
    Tensor& batch = out.allocate(value.dtype(), shape);
    for (int64_t r = 0; r < shape[0]; ++r) {
      const Tensor& row = cells[(r * components_.size()) + i].value();
      Tensor place = batch.row(r);
      if (row.size() < place.size()) fill_repeating(value, place);
      copy_box(row.shape(), row, Strides::row_major(row.shape()), place,
               Strides::row_major(place.shape()));
    }
  }

  const ElementSpec& row_spec_;
  const std::vector<PaddedComponent>& components_;
};

class PaddedBatchForm final : public BatchingForm {
 public:
  using BatchingForm::BatchingForm;

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return std::make_unique<PaddedBatchEvaluator>(*this, workspace);
  }
};

const BatchingForm& PaddedBatchStage::form(Node& node) const {
  return node.state<PaddedBatchForm>();
}

const bool kPaddedBatchStageRegistered = register_stage("padded_batch", [](PlanReader& in) {
  const Count size = Count::read(in);
  const bool drop_remainder = in.flag();
  std::vector<Shape> shapes(in.length());
  Element values;
  for (Shape& shape : shapes) {
    shape = in.shape();
    values.push_back(in.tensor());
  }
  return padded_batch(in.input(), size, shapes, values, drop_remainder);
});

}  // namespace

StagePtr padded_batch(StagePtr input, const Count& batch_size,
                      const std::vector<Shape>& padded_shapes, const Element& padding_values,
                      bool drop_remainder) {
  return make_stage<PaddedBatchStage>("padded_batch", std::move(input), batch_size, padded_shapes,
                                      padding_values, drop_remainder);
}

}  // namespace feedline::stages
