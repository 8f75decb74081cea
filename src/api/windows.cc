#include "api/access.h"
#include "stages/stacked.h"

namespace feedline {

Dataset Dataset::window(int64_t size, std::optional<int64_t> shift, int64_t stride,
                        bool drop_remainder) const {
  return then(stages::window(stage_, size, shift.value_or(size), stride, drop_remainder));
}

Dataset Dataset::group_by_window(const TracedScalar& key, const TracedWindow& reduce,
                                 int64_t window_size) const {
  const OpenTrace of_key(Trace::begin("", element_spec()));
  const StagePtr groups =
      stages::groups(stage_, of_key.finish({key(of_key.arguments())}), window_size);

  const OpenTrace open(Trace::begin("", groups->spec()));
  const std::vector<Value> values = (*open).arguments();
  const Dataset group(
      stages::unstacked(std::span(values).subspan(1), element_spec(), {1, window_size}));
  const Dataset reduced = reduce(ExprAccess::wrap(values[0]), group);
  return then(stages::flat_map(groups, stages::DatasetFunction::finish(*open, reduced.stage_)));
}

}  // namespace feedline
