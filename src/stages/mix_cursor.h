#pragma once

#include "stages/picker.h"

namespace feedline::stages {

// Takes each element from the input that `picker` names, among those from `first_input` on. A pick
// of one that has ended is passed over, or with `stop_on_empty` is the end.
CursorPtr open_mix(Node& node, const Context& context, size_t first_input, PickerPtr picker,
                   bool stop_on_empty);

}  // namespace feedline::stages
