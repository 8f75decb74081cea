// from_tensor_slices and from_tensors: elements that are rows of arrays in memory.

#include <algorithm>

#include "io/remote/aliases.h"
#include "plan/recipe_wire.h"
#include "plan/store_key.h"
#include "stages/node_form.h"
#include "stages/outer.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

struct Column {
  Tensor values;
  Shape row_shape;
  int64_t row_size = 0;
  size_t row_bytes = 0;

  const std::byte* row(int64_t index) const { return values.data() + (index * row_bytes); }

  // Shuffled rows miss the cache. Past the first lines, the processor sees the pattern itself.
  void prefetch(int64_t index) const {
    constexpr size_t kLine = 64;
    for (size_t offset = 0; offset < std::min(row_bytes, 16 * kLine); offset += kLine) {
      __builtin_prefetch(row(index) + offset);
    }
  }
};

class ArraysEvaluator final : public Evaluator {
 public:
  explicit ArraysEvaluator(const std::vector<Column>& columns) : columns_(columns) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    for (size_t i = 0; i < out.size(); ++i) {
      const Column& column = columns_[i];
      out[i].assign(column.values, column.row_shape, column.row_size,
                    recipe.position * column.row_size);
    }
  }

  bool compute_rows(std::span<const Recipe> recipes, std::span<Tensor> batch,
                    int64_t first) override {
    constexpr size_t kRowsAhead = 3;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (batch[i].shape().without(0) != columns_[i].row_shape) return false;
    }
    for (size_t i = 0; i < batch.size(); ++i) {
      const Column& column = columns_[i];
      std::byte* to = batch[i].mutable_data() + (first * column.row_bytes);
      for (size_t r = 0; r < recipes.size(); ++r, to += column.row_bytes) {
        if (r + kRowsAhead < recipes.size()) column.prefetch(recipes[r + kRowsAhead].position);
        copy_values(column.values.dtype(), to, column.row(recipes[r].position), column.row_size);
      }
    }
    return true;
  }

  void prefetch(const Recipe& recipe) override {
    for (const Column& column : columns_) column.prefetch(recipe.position);
  }

 private:
  const std::vector<Column>& columns_;
};

class ArraysForm final : public NodeForm {
 public:
  ArraysForm(Node& node, const std::vector<Column>& columns) : NodeForm(node), columns_(columns) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& /*workspace*/) const override {
    return std::make_unique<ArraysEvaluator>(columns_);
  }

 private:
  const std::vector<Column>& columns_;
};

constexpr std::string_view kSliced = "from_tensor_slices";
constexpr std::string_view kWhole = "from_tensors";

class ArraysStage final : public Stage, public HoldsArrays {
 public:
  ArraysStage(std::string_view kind, const Element& arrays) : Stage(kind, Role::kSource, {}) {
    const bool sliced = kind == kSliced;
    if (sliced && arrays.empty()) invalid("it needs at least one tensor");
    for (const Tensor& array : arrays) {
      if (sliced && array.shape().rank() == 0) {
        invalid("component {} is a scalar, which has no rows", columns_.size());
      }
      if (sliced && array.shape()[0] != arrays[0].shape()[0]) {
        invalid(
            "every component must have as many rows, but component 0 has {} and component {} "
            "has {}",
            arrays[0].shape()[0], columns_.size(), array.shape()[0]);
      }
      const Shape shape = sliced ? array.shape().without(0) : array.shape();
      const int64_t size = shape.num_elements();
      columns_.push_back({array, shape, size, size * size_of(array.dtype())});
      spec_.push_back({array.dtype(), shape});
      remote::meet_urls(array);  // A state names them without their credentials.
    }
    cardinality_ = sliced ? arrays[0].shape()[0] : 1;
    traits_.indexable = true;
  }

  std::string arguments() const override {
    return kind() == kSliced ? text("{} rows", cardinality_) : "";
  }

  uint64_t content_hash() const override {
    if (hash_ == 0) {
      uint64_t hash = 0;
      for (const Column& column : columns_) hash = mix(hash, hash_tensor(column.values));
      hash_ = hash;
    }
    return hash_;
  }

  Element arrays() const override {
    Element all;
    for (const Column& column : columns_) all.push_back(column.values);
    return all;
  }

  void gather(Node& node, const Context& /*context*/, std::span<const int64_t> positions,
              Recipes& out) const override {
    const Form* form = &node.state<ArraysForm>(columns_);
    append_positions(form, positions, out);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return {&node.state<ArraysForm>(columns_), in.index(cardinality_)};
  }

  void write(PlanWriter& out) const override {
    out.count(columns_.size());
    for (const Column& column : columns_) out.tensor(column.values);
  }

 private:
  std::vector<Column> columns_;
  mutable std::atomic<uint64_t> hash_{0};
};

template <const std::string_view& kKind>
StagePtr load_arrays(PlanReader& in) {
  Element arrays(in.length());
  for (Tensor& array : arrays) array = in.tensor();
  return make_stage<ArraysStage>(kKind, kKind, arrays);
}

const bool kArraysStageRegistered =
    register_stage(kSliced, load_arrays<kSliced>) && register_stage(kWhole, load_arrays<kWhole>);

StagePtr from_concrete(std::string_view kind, std::span<const Value> components) {
  Element arrays;
  for (const Value& component : components) arrays.push_back(component.tensor());
  return make_stage<ArraysStage>(kind, kind, arrays);
}

}  // namespace

StagePtr from_tensor_slices(std::span<const Value> components) {
  if (!any_symbolic(components)) return from_concrete(kSliced, components);
  return in_context(kSliced, [&] { return unbatch(outer_values(components)); });
}

StagePtr from_tensors(std::span<const Value> components) {
  return any_symbolic(components) ? outer_values(components) : from_concrete(kWhole, components);
}

}  // namespace feedline::stages
