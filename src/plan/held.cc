#include "plan/held.h"

#include "base/host_lock.h"
#include "plan/error_wire.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"

namespace feedline {
namespace {

// The numbers are part of the state format.
enum class Stored : uint8_t { kOrigin = 0, kValues = 1, kError = 2, kCount = 3 };

class HeldEvaluator final : public Evaluator {
 public:
  explicit HeldEvaluator(Workspace& workspace) : workspace_(workspace) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    const Element& values = Held::of(recipe).values(workspace_, out.size());
    for (size_t i = 0; i < out.size(); ++i) out[i].assign(values[i]);
  }

 private:
  Workspace& workspace_;
};

class HeldForm final : public Form {
 public:
  HeldForm() : Form(Shared::kHeld) {}

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override {
    return std::make_unique<HeldEvaluator>(workspace);
  }
  void write(const Recipe& recipe, RecipeWriter& out) const override {
    out.no_stage();
    Held::of(recipe).write(out);
  }
  std::string origin(const Recipe& recipe) const override { return Held::of(recipe).describe(); }
};

// Never destroyed: threads may outlive static objects.
const Form* const kHeldForm = new HeldForm;

}  // namespace

Held::Held(Outcome outcome, Recipe origin)
    : origin_(std::move(origin)), outcome_(std::move(outcome)), ready_(true) {}

Held::Held(Recipe origin, std::shared_ptr<const void> token)
    : origin_(std::move(origin)), ready_(false), token_(std::move(token)) {}

const Element& Held::values(Workspace& workspace, size_t width) {
  if (!is_ready()) {
    host_lock::release();  // Whoever is computing it may need that lock.
    const std::lock_guard lock(computing_);
    if (!is_ready()) {
      std::vector<Slot> slots(width);
      outcome_ = workspace.try_compute(origin_, slots, "restoring");
      ready_.store(true, std::memory_order_release);
      token_.reset();
    }
  }
  if (outcome_.error) std::rethrow_exception(outcome_.error);
  if (outcome_.values.size() != width) damaged("a stored element has the wrong width");
  return outcome_.values;
}

Ref<Payload> Held::without_values() {
  if (!origin_.form) return {};
  if (!bare_) bare_ = make_ref<Held>(feedline::without_values(origin_), nullptr);
  return bare_;
}

void Held::write(RecipeWriter& out) {
  if (!out.begin_shared(*this)) return;
  if (origin_.form && !(out.sends_values() && is_ready())) {
    out.count(static_cast<uint64_t>(Stored::kOrigin));
    out.recipe(origin_);
  } else if (outcome_.error) {
    out.keep_at_home();  // It would lose its type.
    out.count(static_cast<uint64_t>(Stored::kError));
    write_error(outcome_.error, out);
  } else {
    out.count(static_cast<uint64_t>(Stored::kValues));
    out.values(outcome_.values);
  }
}

Ref<Held> Held::read(RecipeReader& in) {
  return in.shared<Held>(nullptr, [&] {
    const auto stored = static_cast<Stored>(in.index(static_cast<int>(Stored::kCount)));
    if (stored == Stored::kOrigin) {
      Recipe origin = in.unchecked_recipe();
      // Wrapping one that is held already would make it deeper at each save and restore.
      if (is_held(origin)) return share(Held::of(origin));
      return make_ref<Held>(std::move(origin), in.restore_token());
    }
    Outcome outcome;
    if (stored == Stored::kError) {
      outcome.error = std::make_exception_ptr(read_error(in));
    } else {
      outcome.values = in.values();
    }
    return make_ref<Held>(std::move(outcome), Recipe());
  });
}

Recipe held_recipe(Ref<Held> held) { return {.form = kHeldForm, .payload = std::move(held)}; }

bool is_held(const Recipe& recipe) { return recipe.form == kHeldForm; }

Recipe hold(Outcome outcome, const Recipe& recipe) {
  return held_recipe(make_ref<Held>(std::move(outcome), without_values(recipe)));
}

Recipe hold_error(Error error, std::string_view stage) {
  error.locate(stage);
  return hold({{}, std::make_exception_ptr(std::move(error))});
}

}  // namespace feedline
