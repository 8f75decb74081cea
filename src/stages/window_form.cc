#include "stages/window_form.h"

#include <algorithm>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/stacked.h"

namespace feedline::stages {
namespace {

// A window of it is every `stride`th recipe from some position on, and `size` of them at most.
class WindowBlock final : public Payload {
 public:
  WindowBlock(Recipes list, int64_t window_size, int64_t window_stride)
      : recipes(std::move(list)), size(window_size), stride(window_stride) {}

  static const WindowBlock& of(const Recipe& recipe) {
    return static_cast<const WindowBlock&>(*recipe.payload);
  }

  // From the window's first recipe to its last.
  std::span<const Recipe> window_at(int64_t position) const {
    const int64_t count =
        std::min(size, divide_rounding_up(std::ssize(recipes) - position, stride));
    return std::span(recipes).subspan(position, ((count - 1) * stride) + 1);
  }

  Ref<Payload> without_values() override {
    if (bare_) return bare_;
    if (std::ranges::none_of(recipes, [](const Recipe& each) { return each.payload.get(); })) {
      return share(*this);
    }
    Recipes bare;
    bare.reserve(recipes.size());
    for (const Recipe& each : recipes) {
      bare.push_back(feedline::without_values(each));
      if (!bare.back().form) return {};
    }
    return bare_ = make_ref<WindowBlock>(std::move(bare), size, stride);
  }

  // A block with a failure has only one window.
  bool has_failed() const override { return has_failed_; }

  const Recipes recipes;
  const int64_t size;
  const int64_t stride;

 private:
  const bool has_failed_ = std::ranges::any_of(recipes, &Recipe::has_failed);
  Ref<Payload> bare_;  // So that the windows share their origins in a state too.
};

class WindowEvaluator final : public Evaluator {
 public:
  WindowEvaluator(const WindowForm& form, Workspace& workspace)
      : node_(form.node()),
        workspace_(workspace),
        writer_(workspace),
        row_spec_(node_.stage().input().spec()),
        is_static_(std::ranges::all_of(row_spec_, &Shape::is_static, &TensorSpec::shape)),
        piece_(node_.stage().input().traits().owes_work ? kRowsPerCheckpoint : SIZE_MAX) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    const WindowBlock& block = WindowBlock::of(recipe);
    const std::span<const Recipe> rows = block.window_at(recipe.position);
    try {
      if (is_static_ && are_held(rows)) {
        stack_held(workspace_, rows, block.stride, 0, out);
      } else if (block.stride == 1) {
        stack(rows, out);
      } else {
        Recipes picked;
        picked.reserve((rows.size() / block.stride) + 1);
        for (size_t r = 0; r < rows.size(); r += block.stride) picked.push_back(rows[r]);
        stack(picked, out);
      }
    } catch (...) {
      batch_.clear();
      std::rethrow_exception(capture_error(node_.label()));
    }
  }

 private:
  static constexpr size_t kRowsPerCheckpoint = 16;

  static bool are_held(std::span<const Recipe> rows) {
    const auto is_alike = [&](const Recipe& row) { return row.form == rows[0].form; };
    return is_held(rows[0]) && std::ranges::all_of(rows, is_alike);
  }

  void stack(std::span<const Recipe> rows, std::span<Slot> out) {
    std::vector<Slot> first(is_static_ ? 0 : out.size());
    if (!is_static_) workspace_.compute(rows[0], first);
    batch_.clear();
    for (size_t i = 0; i < out.size(); ++i) {
      const Shape& shape = is_static_ ? row_spec_[i].shape : first[i].value().shape();
      batch_.push_back(
          out[i].allocate(row_spec_[i].dtype, shape.with_inserted(0, std::ssize(rows))));
      if (is_static_) continue;
      const Tensor& row = first[i].value();
      copy_values(row.dtype(), batch_[i].mutable_data(), row.data(), row.size());
    }
    for (size_t done = is_static_ ? 0 : 1; done < rows.size();) {
      if (done > 0) workspace_.checkpoint();
      const size_t count = std::min(piece_, rows.size() - done);
      writer_.write(rows.subspan(done, count), batch_, static_cast<int64_t>(done));
      done += count;
    }
    batch_.clear();
  }

  Node& node_;
  Workspace& workspace_;
  RowWriter writer_;
  const ElementSpec& row_spec_;
  bool is_static_;
  size_t piece_;
  Element batch_;
};

}  // namespace

// A block is at most twice as long as its first window, so a window keeps little else alive.
void WindowForm::cut(std::span<const Recipe> input, const WindowLayout& layout, int64_t count,
                     Recipes& out) const {
  using Wide = WindowLayout::Wide;
  const bool is_worth_sharing = layout.size / 2 >= layout.shift;
  const Wide per_block = is_worth_sharing ? (layout.span() / layout.shift) + 1 : 1;
  for (int64_t done = 0; done < count;) {
    const auto rest = input.subspan(done * layout.shift);
    const auto covered_by = [&](int64_t windows) {
      return rest.first(static_cast<size_t>(std::min<Wide>(layout.span(windows), rest.size())));
    };
    auto windows = static_cast<int64_t>(std::min<Wide>(per_block, count - done));
    if (windows > 1 && std::ranges::any_of(covered_by(windows), &Recipe::has_failed)) windows = 1;
    const std::span<const Recipe> covered = covered_by(windows);
    const int64_t step = windows == 1 ? layout.stride : 1;
    Recipes list;
    list.reserve(divide_rounding_up(std::ssize(covered), step));
    for (size_t r = 0; r < covered.size(); r += step) list.push_back(covered[r]);
    const Ref<Payload> block =
        make_ref<WindowBlock>(std::move(list), layout.size, layout.stride / step);
    for (int64_t w = 0; w < windows; ++w) {
      out.push_back({.form = this, .position = w * layout.shift, .payload = block});
    }
    done += windows;
  }
}

std::unique_ptr<Evaluator> WindowForm::evaluator(Workspace& workspace) const {
  return std::make_unique<WindowEvaluator>(*this, workspace);
}

void WindowForm::write(const Recipe& recipe, RecipeWriter& out) const {
  NodeForm::write(recipe, out);
  const WindowBlock& block = WindowBlock::of(recipe);
  if (!out.begin_shared(block)) return;
  out.recipes(block.recipes);
  out.count(block.size - 1);
  out.count(block.stride - 1);
}

Recipe WindowForm::read(RecipeReader& in) const {
  const int64_t position = in.index();
  Ref<WindowBlock> block = in.shared<WindowBlock>(&node(), [&] {
    Recipes list = in.recipes(node().input());
    const int64_t size = in.index() + 1;
    return make_ref<WindowBlock>(std::move(list), size, in.index() + 1);
  });
  if (position >= std::ssize(block->recipes)) damaged("a window has no rows");
  // A short window is kept if it fails, so an error that it does not reach must not excuse it.
  const int64_t span = std::ssize(block->window_at(position));
  const int64_t rows = divide_rounding_up(span, block->stride);
  if (!block->has_failed()) {
    require_stored_rows(node(), rows);
  } else if (rows != std::ssize(block->recipes)) {
    damaged("a window shares its block with an error");
  }
  return {.form = this, .position = position, .payload = std::move(block)};
}

std::string WindowForm::origin(const Recipe& recipe) const {
  const Recipe& first = WindowBlock::of(recipe).recipes[recipe.position];
  const std::string place = first.form->origin(first);
  return place.empty() ? place : "the window that starts with " + place;
}

}  // namespace feedline::stages
