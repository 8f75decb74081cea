#include "stages/sequences.h"

#include "api/access.h"

namespace feedline {

Dataset Dataset::bucket_by_sequence_length(const TracedScalar& length,
                                           const std::vector<int64_t>& boundaries,
                                           const std::vector<int64_t>& batch_sizes,
                                           bool drop_remainder) const {
  const OpenTrace open(Trace::begin("", element_spec()));
  return then(stages::bucket_by_sequence_length(
      stage_, open.finish({length(open.arguments())}), /*ordered=*/false,
      {.boundaries = {boundaries.begin(), boundaries.end()},
       .batch_sizes = batch_sizes,
       .drop_remainder = drop_remainder}));
}

Dataset Dataset::rebatch(const std::vector<int64_t>& batch_sizes, bool drop_remainder) const {
  return then(stages::rebatch(stage_, {batch_sizes.begin(), batch_sizes.end()}, drop_remainder));
}

Dataset Dataset::pack(int64_t length) const {
  return then(stages::pack(stage_, {.lengths = std::vector(element_spec().size(), length)}));
}

}  // namespace feedline
