#pragma once

#include <cstdint>
#include <ostream>
#include <vector>

#include "support.h"

namespace feedline::test {

using In = const Dataset&;
using X = const Exprs&;
inline constexpr int64_t kUnknown = kUnknownCardinality;

// One stage, or one way to use it. conformance_test.cc puts each row through every check.
struct Row {
  enum Flag : uint8_t {
    kShuffled = 1,        // The elements come in another order than the reference's.
    kNeedsIndexable = 2,  // It refuses a stream as its input.
    kIndexable = 4,       // Over indexable input, so is its output.
  };

  const char* name;
  // The input is the numbers 0 to 7, from any of several kinds of dataset.
  Dataset (*build)(const Dataset& input);
  // The reference, as show() writes it. Each "?" is a random float, unlike the others.
  const char* elements;
  // The same when the input's 3 is an error. Null for a source, which ignores the input.
  const char* with_error;
  // Over indexable input.
  int64_t cardinality;
  int flags = 0;
  ElementSpec spec = {kInt};
  // Where it differs from `with_error`: when the error has already happened, so no stage drops it.
  const char* with_known_error = nullptr;
};

inline std::ostream& operator<<(std::ostream& out, const Row& row) { return out << row.name; }

// Call it to initialise a constant at namespace scope, in a file named *_rows.cc.
bool register_rows(std::vector<Row> (*make)());

}  // namespace feedline::test
