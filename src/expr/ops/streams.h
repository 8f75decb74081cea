#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "expr/op.h"

namespace feedline {

// Gives each run of an Op::kRandom op its stream, from the optional attribute "seed".
class Streams {
 public:
  explicit Streams(const Attrs& attrs)
      : seed_(attrs.find_as<int64_t>("seed")),
        ordinal_(attrs.find_as<int64_t>("ordinal").value_or(0)) {}

  RandomStream operator()(const Call& call) const {
    if (!call.keys()) return next_eager_stream(seed_);
    return {call.keys()->for_op(seed_, ordinal_), call.draw()};
  }

 private:
  std::optional<int64_t> seed_;
  int64_t ordinal_;
};

// The pure twin of a random op. It takes one more input, a pair of integers that decides its draws.
Op stateless(std::string_view name, const Op& random);

}  // namespace feedline
