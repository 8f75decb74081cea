#include "stages/padding.h"

#include <algorithm>
#include <cstring>

#include "kernels/copy.h"
#include "plan/prefetch.h"
#include "stages/batching.h"

namespace feedline::stages {
namespace {

// Whether a row can have that shape and be no larger than the padded one.
bool fits_padded_shape(const Shape& row, const Shape& padded) {
  if (!row.has_rank()) return true;
  return std::ranges::equal(row, padded, [](int64_t dim, int64_t most) {
    return most == Shape::kUnknown || dim <= most;
  });
}

// Whether a row of the batch is padded along its first axis alone, so that it stays contiguous.
bool is_padded_only_at_end(const Shape& row, const Shape& batch) {
  return row.rank() < 2 || std::equal(row.begin() + 1, row.end(), batch.begin() + 2);
}

template <class Word>
void fill_with_word(const Tensor& value, std::byte* first, int64_t count) {
  Word word = 0;
  std::memcpy(&word, value.data(), sizeof(Word));
  std::fill_n(reinterpret_cast<Word*>(first), count, word);
}

// Every row is computed before the shapes are known, and then copied. But a component that needs
// no padding is born in the batch.
class PaddingEvaluator final : public BatchingEvaluator {
 public:
  PaddingEvaluator(const NodeForm& form, Workspace& workspace, const RowPadding& padding)
      : BatchingEvaluator(form, workspace),
        row_spec_(form.node().stage().input().spec()),
        padding_(padding) {}

 private:
  void assemble(const Recipes& rows, std::span<Slot> out) override {
    const size_t width = out.size();
    std::vector<Slot> cells(rows.size() * width);  // By row, then component.
    for (size_t i = 0; i < width; ++i) {
      if (is_born_in_batch(i)) reserve(i, cells, out[i]);
    }
    in_pieces(0, std::ssize(rows), [&](BatchingEvaluator& local, int64_t first, int64_t count) {
      Workspace& helper = static_cast<PaddingEvaluator&>(local).workspace();
      prefetch_held(std::span(rows).subspan(first, count));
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
    return row.is_static() && row.is_compatible_with(padding_.shapes[i]);
  }

  void reserve(size_t i, std::span<Slot> cells, Slot& out) const {
    const Shape& row = row_spec_[i].shape;
    const int64_t size = row.num_elements();
    const int64_t count = std::ssize(cells) / std::ssize(row_spec_);
    Tensor& batch = out.allocate(row_spec_[i].dtype, row.with_inserted(0, count));
    for (int64_t r = 0; r < count; ++r) {
      cells[(r * row_spec_.size()) + i].reserve(batch, row, size, r * size);
    }
  }

  Shape padded_shape(size_t i, const Recipes& rows, std::span<const Slot> cells) const {
    const Shape& wanted = padding_.shapes[i];
    Shape shape = wanted;
    for (size_t r = 0; r < rows.size(); ++r) {
      const Shape& row = cells[(r * row_spec_.size()) + i].value().shape();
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
    const Tensor& value = padding_.values[i];
    Tensor& batch = out.allocate(value.dtype(), shape);
    const int64_t size = batch.size() / shape[0];
    for (int64_t r = 0; r < shape[0]; ++r) {
      const Tensor& row = cells[(r * row_spec_.size()) + i].value();
      if (is_padded_only_at_end(row.shape(), shape)) {
        std::byte* first = batch.mutable_data() + (r * size * size_of(row.dtype()));
        copy_values(row.dtype(), first, row.data(), row.size());
        fill_padding(value, batch, (r * size) + row.size(), size - row.size());
        continue;
      }
      fill_padding(value, batch, r * size, size);
      Tensor place = batch.row(r);
      copy_box(row.shape(), row, Strides::row_major(row.shape()), place,
               Strides::row_major(place.shape()));
    }
  }

  const ElementSpec& row_spec_;
  const RowPadding& padding_;
};

}  // namespace

RowPadding RowPadding::completed(const ElementSpec& rows) const {
  for (const size_t given : {shapes.size(), values.size()}) {
    if (given != 0 && given != rows.size()) {
      invalid("padding is given for {} components, but there are {}", given, rows.size());
    }
  }
  RowPadding whole;
  for (size_t i = 0; i < rows.size(); ++i) {
    in_context(text("component {}", i), [&] {
      const Shape& shape = !shapes.empty() && shapes[i].has_rank() ? shapes[i] : rows[i].shape;
      if (!shape.has_rank()) invalid("its rank is unknown, so it needs a padded shape");
      if (!fits_padded_shape(rows[i].shape, shape)) {
        invalid("shape {} cannot be padded to {}", rows[i].shape, shape);
      }
      whole.shapes.push_back(shape);
      whole.values.push_back(padding_value(rows[i].dtype, values.empty() ? Tensor() : values[i]));
    });
  }
  return whole;
}

void RowPadding::write(Writer& out) const {
  out.count(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    out.shape(shapes[i]);
    out.tensor(values[i]);
  }
}

RowPadding RowPadding::read(Reader& in) {
  RowPadding padding;
  for (size_t left = in.length(); left > 0; --left) {
    padding.shapes.push_back(in.shape());
    padding.values.push_back(in.tensor());
  }
  return padding;
}

Tensor padding_value(DType dtype, const Tensor& given) {
  if (!given) {
    Tensor zero(dtype, Shape());
    fill_zeros(zero);
    return zero;
  }
  if (given.spec() != TensorSpec{dtype, Shape()}) {
    fail(given.dtype() == dtype ? Code::kInvalidArgument : Code::kWrongType,
         "its padding value must be a {} scalar, got {}", dtype, given.spec());
  }
  return given.clone();
}

void fill_padding(const Tensor& value, Tensor& out, int64_t first, int64_t count) {
  const size_t width = size_of(value.dtype());
  std::byte* start = out.mutable_data() + (first * width);
  if (value.dtype() == DType::kString) {
    std::fill_n(reinterpret_cast<Bytes*>(start), count, *value.data<Bytes>());
  } else if (width == 1) {
    fill_with_word<uint8_t>(value, start, count);
  } else if (width == 2) {
    fill_with_word<uint16_t>(value, start, count);
  } else if (width == 4) {
    fill_with_word<uint32_t>(value, start, count);
  } else {
    fill_with_word<uint64_t>(value, start, count);
  }
}

std::unique_ptr<Evaluator> padding_evaluator(const NodeForm& form, Workspace& workspace,
                                             const RowPadding& padding) {
  return std::make_unique<PaddingEvaluator>(form, workspace, padding);
}

}  // namespace feedline::stages
