// Joins the two outcomes of a decision. Sharing the tail that they have in common is what keeps n
// decisions in a row at n conds, and not 2^n.

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "base/shapes.h"
#include "expr/op.h"
#include "expr/steps.h"

namespace feedline::steps {
namespace {

Name common_name(const Name& a, const Name& b) {
  const TensorSpec spec{a->spec.dtype, common_shape(a->spec.shape, b->spec.shape)};
  return std::make_shared<Symbol>(Symbol{.spec = spec});
}

// An op may prepare a pattern or a table from a constant, and be far slower without it.
bool is_prepared_constant(const Name& name) {
  constexpr int64_t kMostArguments = 16;
  if (!name->given || name->given->is_symbolic()) return false;
  return name->spec.dtype == DType::kString || name->given->tensor().size() > kMostArguments;
}

// Whether `reader` can take a cond of the two in place of either.
bool may_read_either(const Step* reader, const Name& a, const Name& b) {
  if (a->spec.dtype != b->spec.dtype) return false;
  if (!reader) return true;
  const auto is_graph = [](const auto& attr) {
    return std::holds_alternative<GraphPtr>(attr.second);
  };
  if (std::ranges::any_of(reader->attrs, is_graph)) return a->spec == b->spec;
  return a->spec.shape.rank() == b->spec.shape.rank() &&
         (reader->op->emit || !(is_prepared_constant(a) || is_prepared_constant(b)));
}

// How many last steps of the two can be one: they have the same form, and each input is either the
// same result of an earlier such step, or is there before them all.
size_t common_tail_length(Block& a, const Block& b) {
  const auto same_form = [](const Step& x, const Step& y) { return have_same_form(x, y); };
  const auto ours = std::views::reverse(a.steps);
  const auto theirs = std::views::reverse(b.steps);
  size_t length = std::ranges::mismatch(ours, theirs, same_form).in1 - ours.begin();

  struct Definition {
    size_t steps_after;
    Name partner;
  };
  std::unordered_map<Name, Definition> definitions;
  size_t steps_after = length;
  const PairVisitor visitor{
      .use =
          [&](const Name& x, const Name& y, const Step* reader) {
            if (x == y) return;
            if (!may_read_either(reader, x, y)) length = std::min(length, steps_after);
            for (const auto& [name, other] : {std::pair(x, y), std::pair(y, x)}) {
              const auto found = definitions.find(name);
              if (found != definitions.end() && found->second.partner != other) {
                length = std::min(length, found->second.steps_after);
              }
            }
          },
      .define =
          [&](const Name& x, const Name& y) {
            definitions[x] = {steps_after, y};
            definitions[y] = {steps_after, x};
          },
  };
  while (steps_after > 0) {
    --steps_after;
    visit_pairs(a.steps.rbegin()[static_cast<ptrdiff_t>(steps_after)],
                b.steps.rbegin()[static_cast<ptrdiff_t>(steps_after)], visitor);
  }
  // The results can always come from the cond, so they only cut the tail where they disagree on it.
  for (size_t i = 0; i < a.results.size(); ++i) visitor.use(a.results[i], b.results[i], nullptr);
  return length;
}

Step cond_of(const Name& predicate, Block if_true, Block if_false, std::vector<Name> outputs = {}) {
  Step step{&find_op("cond"), {}, {predicate}, std::move(outputs)};
  step.arms.push_back(std::move(if_true));
  step.arms.push_back(std::move(if_false));
  return step;
}

// An outcome that fails needs no results, so the other one simply follows it.
Block guarded(const Name& predicate, Block if_true, Block if_false) {
  Block rest = std::exchange(if_true.fails ? if_false : if_true, {});
  rest.steps.insert(rest.steps.begin(),
                    cond_of(predicate, std::move(if_true), std::move(if_false)));
  return rest;
}

}  // namespace

Block branch(const Name& predicate, Block if_true, Block if_false, bool share_tail) {
  if (if_true.fails || if_false.fails) {
    return guarded(predicate, std::move(if_true), std::move(if_false));
  }
  const size_t length = share_tail ? common_tail_length(if_true, if_false) : 0;
  const auto tail = std::span(if_true.steps).last(length);
  const auto other_tail = std::span(if_false.steps).last(length);
  Block joined{.steps = {std::move_iterator(tail.begin()), std::move_iterator(tail.end())},
               .results = std::exchange(if_true.results, {})};
  const std::vector<Name> other_results = std::exchange(if_false.results, {});

  // Each pair of names becomes one: a result of the shared tail, or else of the cond.
  std::map<std::pair<Name, Name>, Name> merged;
  std::vector<Name> chosen;
  const PairVisitor visitor{
      .use =
          [&](Name& a, const Name& b, const Step* /*reader*/) {
            if (a == b) return;
            Name& name = merged[{a, b}];
            if (!name) {
              name = chosen.emplace_back(common_name(a, b));
              if_true.results.push_back(a);
              if_false.results.push_back(b);
            }
            a = name;
          },
      .define =
          [&](Name& a, const Name& b) {
            Name& name = merged[{a, b}];
            a = name = common_name(a, b);
          },
  };
  for (size_t i = 0; i < length; ++i) visit_pairs(joined.steps[i], other_tail[i], visitor);
  for (size_t i = 0; i < other_results.size(); ++i) {
    visitor.use(joined.results[i], other_results[i], nullptr);
  }

  if_true.steps.resize(if_true.steps.size() - length);
  if_false.steps.resize(if_false.steps.size() - length);
  if (!chosen.empty() || !if_true.steps.empty() || !if_false.steps.empty()) {
    joined.steps.insert(joined.steps.begin(), cond_of(predicate, std::move(if_true),
                                                      std::move(if_false), std::move(chosen)));
  }
  return joined;
}

}  // namespace feedline::steps
