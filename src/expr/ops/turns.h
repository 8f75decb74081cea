#pragma once

#include <cstdint>

#include "base/checkpoint.h"
#include "expr/program.h"

namespace feedline {

// Runs a function that is traced on its own, once for each turn of a loop. The op's attribute
// "ordinal" and the turn decide its draws.
class Turns {
 public:
  // `role` tells apart the functions of one op.
  Turns(const OpUse& use, const GraphPtr& function, uint64_t role = 0)
      : frame_(std::make_shared<Program>(function)),
        ordinal_(use.attrs.find_as<int64_t>("ordinal").value_or(0)),
        role_(role) {}

  Frame& frame() { return frame_; }

  void run(const Call& call, int64_t turn) {
    if ((turn + 1) % kTurnsPerCheckpoint == 0) checkpoint();
    const DrawKeys* outer = call.keys();
    DrawKeys keys;
    if (outer) keys = {mix(outer->for_op({}, ordinal_), role_), outer->named};
    frame_.run(outer ? &keys : nullptr, mix(call.draw(), turn));
  }

 private:
  static constexpr int64_t kTurnsPerCheckpoint = 8;

  Frame frame_;
  int64_t ordinal_;
  uint64_t role_;
};

}  // namespace feedline
