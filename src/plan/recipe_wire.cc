#include "plan/recipe_wire.h"

#include "base/fail.h"
#include "base/tensors.h"
#include "plan/held.h"
#include "plan/node.h"
#include "plan/workspace.h"

namespace feedline {
namespace {

// A shared payload may stand in several places, so this is for each use.
void require_element_of(const Node& giver, const Recipe& recipe) {
  const Recipe* source = &recipe;
  while (is_held(*source) && Held::of(*source).origin().form) source = &Held::of(*source).origin();
  if (!is_held(*source)) {
    const Node& maker = *source->form->maker();
    if (maker.reaches(giver)) return;
    damaged(text("an element of {} stands for one of {}", maker.label(), giver.label()));
  }
  const Outcome& outcome = Held::of(*source).outcome();
  const ElementSpec& spec = giver.stage().spec();
  const auto is_instance = [](const Tensor& value, const TensorSpec& component) {
    return value.dtype() == component.dtype && value.shape().is_compatible_with(component.shape);
  };
  if (outcome.error || std::ranges::equal(outcome.values, spec, is_instance)) return;
  damaged(text("values of {} stand for an element of {}, which is {}",
               describe(spec_of(outcome.values)), giver.label(), describe(spec)));
}

}  // namespace

void Encoded::write(Writer& out) const {
  out.string(bytes);
  out.count(tensors.size());
  for (const Tensor& tensor : tensors) out.tensor(tensor);
}

Encoded Encoded::read(Reader& in) {
  Encoded encoded{std::string(in.string()), {}};
  for (size_t left = in.length(); left > 0; --left) encoded.tensors.push_back(in.tensor());
  return encoded;
}

void RecipeWriter::recipe_as(const Form& form, const Recipe& recipe) {
  const size_t width = workspace_ ? form.width_if_local() : 0;
  if (width == 0) {
    form.write(recipe, *this);
    return;
  }
  std::vector<Slot> slots(width);
  const Recipe own{&form, recipe.position, recipe.draw, recipe.payload};
  this->recipe(hold(workspace_->try_compute(own, slots, "")));
}

void RecipeWriter::recipes(std::span<const Recipe> recipes) {
  count(recipes.size());
  for (const Recipe& each : recipes) recipe(each);
}

void RecipeWriter::values(const Element& values) {
  count(values.size());
  tensors_.insert(tensors_.end(), values.begin(), values.end());
}

void RecipeWriter::stage(const Node& node) {
  count(node.number() + 1);
  if (workspace_ && node.has_local_code()) keep_at_home();
}

bool RecipeWriter::begin_shared(const Payload& payload) {
  // Numbering every payload would be simpler, but most have one owner and need no number.
  if (payload.is_unique()) {
    count(0);
    return true;
  }
  const auto [entry, is_new] = shared_.try_emplace(&payload, shared_.size() + 1);
  count(entry->second);
  return is_new;
}

RecipeReader::RecipeReader(const Encoded& encoded, NodeTree& nodes)
    : Reader(encoded.bytes), nodes_(nodes), tensors_(encoded.tensors) {}

Recipe RecipeReader::recipe(const Node& giver) {
  Recipe recipe = unchecked_recipe();
  require_element_of(giver, recipe);
  return recipe;
}

// Lists grow as they are read, since each of many nested ones could claim all the bytes left.
Recipes RecipeReader::recipes(const Node& giver) {
  Recipes list;
  for (size_t left = length(); left > 0; --left) list.push_back(recipe(giver));
  return list;
}

Ref<Held> RecipeReader::held(const Node& giver) {
  Ref<Held> held = Held::read(*this);
  require_element_of(giver, held_recipe(held));
  return held;
}

Recipes RecipeReader::work() {
  Recipes list(length());
  for (Recipe& each : list) each = unchecked_recipe(/*may_be_work=*/true);
  return list;
}

Recipe RecipeReader::unchecked_recipe(bool may_be_work) {
  note_depth(++depth_);
  const int64_t tag = index(std::ssize(nodes_.numbered()) + 1);
  Recipe recipe;
  if (tag == 0) {
    recipe = held_recipe(Held::read(*this));
  } else {
    Node& node = *nodes_.numbered()[tag - 1];
    const Stage& stage = node.stage();
    recipe = may_be_work ? stage.read_work(node, *this) : stage.read_recipe(node, *this);
  }
  --depth_;
  return recipe;
}

void RecipeReader::note_depth(int depth) {
  if (depth > 2 * Stage::kMaxDepth) damaged("recipes nest too deep");
  deepest_ = std::max(deepest_, depth);
}

Element RecipeReader::values() {
  const auto taken = tensors_.first(index(std::ssize(tensors_) + 1));
  tensors_ = tensors_.subspan(taken.size());
  return {taken.begin(), taken.end()};
}

std::shared_ptr<const void> RecipeReader::restore_token() const {
  return nodes_.root().runtime().restore_token();
}

}  // namespace feedline
