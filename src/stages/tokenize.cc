#include <algorithm>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/text_group.h"

namespace feedline::stages {
namespace {

// The origin of one output: a group of one. Only a restored state computes it.
class TokensForm final : public PartsForm {
 public:
  TokensForm(Node& node, const Tokenizing& tokenizing)
      : PartsForm(node), tokenizing_(tokenizing), groups_(node, tokenizing) {}

  const TextGroupForm& groups() const { return groups_; }

  void compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const override {
    std::vector<Slot> slots(groups_.spec().size());
    groups_.compute(workspace, recipe, slots);
    Element group;
    for (Slot& slot : slots) group.push_back(slot.take());
    TextGroupReader reader(tokenizing_, group);
    const Outcome outcome = read(reader, Parts::of(recipe)[0]);
    if (outcome.error) std::rethrow_exception(outcome.error);
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(outcome.values[i]);
  }

  void write(const Recipe& recipe, RecipeWriter& out) const override {
    PartsForm::write(recipe, out);
    out.flag(false);
  }
  std::string origin(const Recipe& recipe) const override {
    return Held::of(Parts::of(recipe)[0]).describe();
  }

  // Appends a forced recipe for each element of a group, and returns the bytes of their values.
  size_t split(const Recipe& group, const Outcome& result, Recipes& out) const {
    TextGroupReader reader(tokenizing_, result.values);
    size_t bytes = 0;
    for (const Recipe& input : Parts::of(group)) {
      Outcome outcome = result.error ? result : read(reader, input);
      bytes += memory_size(outcome.values);
      Recipe origin = outcome.error ? Recipe() : without_values(input);
      if (origin.form) origin = make({std::move(origin)});
      out.push_back(held_recipe(make_ref<Held>(std::move(outcome), std::move(origin))));
    }
    return bytes;
  }

 private:
  // Computing the group has made its inputs ready.
  Outcome read(TextGroupReader& reader, const Recipe& input) const {
    try {
      return {reader.next(Held::of(input).outcome())};
    } catch (...) {
      return {{}, capture_error(node().label(), Held::of(input).describe())};
    }
  }

  const Tokenizing& tokenizing_;
  TextGroupForm groups_;
};

Recipes read_forced_texts(RecipeReader& in, const Node& node) {
  Recipes texts = in.recipes(node.input());
  if (!std::ranges::all_of(texts, is_held)) damaged("a text is not forced");
  return texts;
}

// Gathers the input into groups. Their bounds depend on timing, which no output does.
class TextGroupCursor final : public Cursor {
 public:
  TextGroupCursor(const TextGroupForm& form, const Context& context)
      : form_(form), input_(form.node(), context) {}

 private:
  // A call of some ten milliseconds hardly feels the wait for Python's lock, and stops soon enough.
  static constexpr size_t kMostTexts = 512;
  static constexpr size_t kMostBytes = size_t{64} << 10;

  Flow advance(Recipes& out, size_t /*limit*/) override {
    const Flow flow = input_.fetch(kMostTexts - std::min(group_.size(), kMostTexts - 1));
    while (!is_full() && input_.has_next()) {
      bytes_ += memory_size(input_.outcome().values);
      group_.push_back(input_.pop_held());
    }
    // Where the input is the slower one, a smaller group costs nothing.
    if (is_full() || (flow != Flow::kMore && !group_.empty())) {
      out.push_back(form_.make(std::exchange(group_, {})));
      bytes_ = 0;
    }
    return flow;
  }

  bool is_full() const { return group_.size() >= kMostTexts || bytes_ >= kMostBytes; }

  void save_state(RecipeWriter& out) const override {
    out.recipes(group_);
    input_.save(out);
  }
  void restore_state(RecipeReader& in) override {
    group_ = read_forced_texts(in, form_.node());
    input_.restore(in);
  }

  const TextGroupForm& form_;
  ComputedInput input_;
  Recipes group_;
  size_t bytes_ = 0;
};

class TokenizeCursor final : public BarrierCursor {
 public:
  TokenizeCursor(const TokensForm& form, const Context& context)
      : BarrierCursor(
            form.node(), std::make_unique<TextGroupCursor>(form.groups(), context),
            {.spec = &form.groups().spec(), .traits = {.owes_work = true, .owes_user_code = true}}),
        form_(form) {}

 private:
  size_t emit(Chunk& chunk, Recipes& out) override {
    size_t bytes = 0;
    for (size_t i = 0; i < chunk.computed; ++i) {
      bytes += form_.split(chunk.recipes[i], chunk.outcomes[i], out);
    }
    return bytes;
  }

  Recipes read_pending(RecipeReader& in) const override {
    Recipes groups = in.work();
    const auto is_group = [&](const Recipe& recipe) { return recipe.form == &form_.groups(); };
    if (!std::ranges::all_of(groups, is_group)) damaged("a group of texts is something else");
    return groups;
  }

  const TokensForm& form_;
};

class TokenizeStage final : public Stage {
 public:
  TokenizeStage(StagePtr source, Tokenizing tokenizing)
      : Stage("tokenize", Role::kBarrier, {std::move(source)}), tokenizing_(std::move(tokenizing)) {
    const ElementSpec& given = input().spec();
    for (const int64_t component : tokenizing_.texts) {
      if (component < 0 || component >= std::ssize(given)) invalid("no component {}", component);
      if (given[component].dtype != DType::kString || given[component].shape.rank() > 0) {
        fail(Code::kWrongType, "a text must be a string scalar, got {}{}", given[component],
             given[component].shape.rank() > 0 ? ": tokenize before batching" : "");
      }
    }
    if (tokenizing_.columns < 1 || tokenizing_.columns > std::ssize(tokenizing_.sources)) {
      invalid("{} outputs cannot use {} columns", tokenizing_.sources.size(), tokenizing_.columns);
    }
    spec_.clear();
    for (const int64_t index : tokenizing_.sources) {
      if (index < 0 || index >= std::ssize(given) + tokenizing_.columns)
        invalid("no source {}", index);
      spec_.push_back(index < std::ssize(given) ? given[index]
                                                : TensorSpec{DType::kInt32, Shape::unknown(1)});
    }
    traits_.settle();
    traits_.has_user_code = true;
    traits_.allow_ahead(kAutotune);
  }

  // The description tells one vocabulary from another.
  std::string arguments() const override { return tokenizing_.encoder->describe(); }
  uint64_t content_hash() const override {
    Writer out;
    write_components(out);
    return hash_bytes(out.take());
  }
  std::vector<UserCodePtr> user_code() const override { return {tokenizing_.encoder}; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<TokenizeCursor>(node.state<TokensForm>(tokenizing_), context);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    Recipe recipe = read_work(node, in);
    if (recipe.form != &node.state<TokensForm>(tokenizing_)) {
      damaged("a group of texts stands for an element");
    }
    return recipe;
  }

  Recipe read_work(Node& node, RecipeReader& in) const override {
    const auto& form = node.state<TokensForm>(tokenizing_);
    Recipes parts = read_forced_texts(in, node);
    const bool is_group = in.flag();
    if (!is_group && parts.size() != 1) damaged("an output of tokenize is not of one text");
    return is_group ? form.groups().make(std::move(parts)) : form.make(std::move(parts));
  }

  void write(PlanWriter& out) const override {
    write_user_code(out, out.user_code, tokenizing_.encoder);
    write_components(out);
  }

 private:
  void write_components(Writer& out) const {
    out.count(tokenizing_.columns);
    for (const std::vector<int64_t>* list : {&tokenizing_.texts, &tokenizing_.sources}) {
      out.count(list->size());
      for (const int64_t index : *list) out.count(index);
    }
  }

  Tokenizing tokenizing_;
};

const bool kTokenizeStageRegistered = register_stage("tokenize", [](PlanReader& in) {
  Tokenizing tokenizing;
  tokenizing.encoder = read_user_code<Callback>(in, in.user_code);
  tokenizing.columns = in.index();
  for (std::vector<int64_t>* list : {&tokenizing.texts, &tokenizing.sources}) {
    list->resize(in.length());
    for (int64_t& index : *list) index = in.index();
  }
  return tokenize(in.input(), std::move(tokenizing));
});

}  // namespace

StagePtr tokenize(StagePtr input, Tokenizing tokenizing) {
  return make_stage<TokenizeStage>("tokenize", std::move(input), std::move(tokenizing));
}

}  // namespace feedline::stages
