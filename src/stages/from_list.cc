#include <algorithm>

#include "base/shapes.h"
#include "plan/recipe_wire.h"
#include "plan/store_key.h"
#include "stages/count.h"
#include "stages/lengths.h"
#include "stages/node_form.h"

namespace feedline::stages {
namespace {

class ListedForm final : public NodeForm {
 public:
  ListedForm(Node& node, const std::vector<Element>& elements)
      : NodeForm(node), elements_(elements) {}

  void compute(Workspace& /*workspace*/, const Recipe& recipe, std::span<Slot> out) const override {
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(elements_[recipe.position][i]);
  }

 private:
  const std::vector<Element>& elements_;
};

class ListedStage final : public Stage, public HoldsArrays {
 public:
  explicit ListedStage(std::vector<Element> elements)
      : Stage("from_list", Role::kSource, {}), elements_(std::move(elements)) {
    if (elements_.empty()) invalid("it needs at least one element");
    spec_ = spec_of(elements_[0]);
    for (size_t position = 0; const Element& element : elements_) {
      if (!std::ranges::equal(spec_, element, {}, &TensorSpec::dtype, &Tensor::dtype)) {
        fail(Code::kWrongType, "element {} is {}, but element 0 is {}", position,
             describe(spec_of(element)), describe(spec_of(elements_[0])));
      }
      for (size_t i = 0; i < spec_.size(); ++i) {
        spec_[i].shape = common_shape(spec_[i].shape, element[i].shape());
      }
      ++position;
    }
    cardinality_ = std::ssize(elements_);
    traits_.indexable = true;
  }

  std::string arguments() const override { return text("{} elements", cardinality_); }

  uint64_t content_hash() const override {
    if (hash_ == 0) {
      uint64_t hash = 0;
      for (const Element& element : elements_) {
        for (const Tensor& value : element) hash = mix(hash, hash_tensor(value));
      }
      hash_ = hash;
    }
    return hash_;
  }

  Element arrays() const override {
    Element all;
    for (const Element& element : elements_) all.insert(all.end(), element.begin(), element.end());
    return all;
  }

  void gather(Node& node, const Context& /*context*/, std::span<const int64_t> positions,
              Recipes& out) const override {
    append_positions(&node.state<ListedForm>(elements_), positions, out);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return {&node.state<ListedForm>(elements_), in.index(cardinality_)};
  }

  void write(PlanWriter& out) const override {
    out.count(elements_.size());
    for (const Element& element : elements_) {
      out.count(element.size());
      for (const Tensor& value : element) out.tensor(value);
    }
  }

 private:
  std::vector<Element> elements_;
  mutable std::atomic<uint64_t> hash_{0};
};

const bool kListedStageRegistered = register_stage("from_list", [](PlanReader& in) {
  std::vector<Element> elements(in.length());
  for (Element& element : elements) {
    element.resize(in.length());
    for (Tensor& value : element) value = in.tensor();
  }
  return from_list(std::move(elements));
});

}  // namespace

StagePtr from_list(std::vector<Element> elements) {
  return make_stage<ListedStage>("from_list", std::move(elements));
}

}  // namespace feedline::stages
