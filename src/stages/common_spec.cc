#include "stages/common_spec.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shapes.h"
#include "base/tensors.h"

namespace feedline::stages {

ElementSpec common_spec(std::span<const StagePtr> inputs) {
  if (inputs.empty()) invalid("it needs at least one dataset");
  ElementSpec spec = inputs[0]->spec();
  for (const StagePtr& each : inputs) {
    if (!std::ranges::equal(spec, each->spec(), {}, &TensorSpec::dtype, &TensorSpec::dtype)) {
      fail(Code::kWrongType, "the datasets must have the same dtypes, got {} and {}",
           describe(spec), describe(each->spec()));
    }
    for (size_t i = 0; i < spec.size(); ++i) {
      spec[i].shape = common_shape(spec[i].shape, each->spec()[i].shape);
    }
  }
  return spec;
}

}  // namespace feedline::stages
