#include "stages/running.h"

#include "api/access.h"
#include "base/shapes.h"

namespace feedline {

// The function is traced again until the state's shapes cover those that it gives.
Dataset Dataset::scan(const Exprs& initial_state, const TracedScan& function) const {
  const std::vector<Value> initial = ExprAccess::values_of(initial_state);
  const auto width = std::ssize(initial);
  ElementSpec spec;
  for (const Value& part : initial) spec.push_back(part.spec());
  spec.insert(spec.end(), element_spec().begin(), element_spec().end());
  while (true) {
    const OpenTrace open(Trace::begin("", spec));
    const Exprs arguments = open.arguments();
    const auto element = arguments.begin() + width;
    auto [results, output] = function({arguments.begin(), element}, {element, arguments.end()});
    if (std::ssize(results) != width) {
      invalid("scan: the state has {} components, but the function gives {}", width,
              results.size());
    }
    results.insert(results.end(), output.begin(), output.end());
    const TracedFunction step = open.finish(results);
    const ElementSpec before = spec;
    for (int64_t i = 0; i < width; ++i) {
      spec[i].shape = common_shape(spec[i].shape, results[i].spec().shape);
    }
    if (spec == before) return then(stages::scan(stage_, initial, step));
  }
}

Dataset Dataset::take_while(const TracedPredicate& predicate) const {
  const OpenTrace open(Trace::begin("", element_spec()));
  return then(stages::take_while(stage_, open.finish({predicate(open.arguments())})));
}

Dataset Dataset::unique() const { return then(stages::unique(stage_)); }

}  // namespace feedline
