#include "stages/generator_pass.h"

#include "base/fail.h"
#include "base/tensors.h"
#include "plan/workspace.h"

namespace feedline::stages {

// `take` gives the values of the live generator's next element, or nothing.
template <class Take>
std::optional<Outcome> GeneratorPass::step(Workspace& workspace, const Take& take) {
  if (shortfall_) return Outcome{{}, std::exchange(shortfall_, nullptr)};
  if (ended_) return std::nullopt;
  const int64_t index = produced_++;
  const EagerDrawScope draws({key_, node_.keys().named}, mix(key_, index));
  try {
    if (!live_) start(workspace);
    if (std::optional<Element> values = take()) return Outcome{*std::move(values)};
  } catch (...) {
    ended_ = !live_;
    return Outcome{{}, capture_error(node_.label(), text("element {}", index))};
  }
  close();
  return std::nullopt;
}

std::optional<Outcome> GeneratorPass::next(Workspace& workspace) {
  return step(workspace, [&] {
    std::optional<Element> values = live_->next();
    if (values) require_matches(node_.stage().spec(), *values);
    return values;
  });
}

std::optional<Outcome> GeneratorPass::next_row(Workspace& workspace, std::span<Tensor> columns,
                                               int64_t row) {
  return step(workspace, [&] {
    std::optional<Element> values = live_->next_into(columns, row);
    if (!values || values->empty()) return values;
    require_matches(node_.stage().spec(), *values);
    for (size_t i = 0; i < columns.size(); ++i) {
      const Tensor& value = (*values)[i];
      copy_values(value.dtype(), columns[i].row(row).mutable_data(), value.data(), value.size());
    }
    values->clear();
    return values;
  });
}

void GeneratorPass::start(Workspace& workspace) {
  std::vector<Slot> slots(arguments_.form ? node_.stage().input().spec().size() : 0);
  if (arguments_.form) workspace.compute(arguments_, slots);
  Element values;
  for (Slot& slot : slots) values.push_back(slot.take());
  live_ = generator_.start(values, key_);
}

void GeneratorPass::close() {
  ended_ = true;
  if (const auto live = std::move(live_)) live->close();
}

void GeneratorPass::fall_short(int64_t given, int64_t given_before) {
  Error error(Code::kDataLoss,
              text("it now ends after {} elements, but gave {} before", given, given_before));
  error.locate(node_.label());
  shortfall_ = std::make_exception_ptr(error);
}

void GeneratorPass::write(RecipeWriter& out) {
  // One reference can serve many recipes, so the writer must not take it for the only use.
  const Ref<Payload> shared = share(*this);
  if (!out.begin_shared(*shared)) return;
  out.word(key_);
  out.count(strand_);
  if (arguments_.form) out.recipe(arguments_);
}

}  // namespace feedline::stages
