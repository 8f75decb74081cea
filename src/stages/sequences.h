#pragma once

#include <cstdint>
#include <vector>

#include "expr/trace.h"
#include "plan/stage.h"
#include "stages/count.h"
#include "stages/padding.h"

// The factories of the stages for sequences of many lengths. They follow the rules in stages.h.
namespace feedline::stages {

struct Bucketing {
  enum class Pad : uint8_t {
    kToLongest,
    kToBoundary,  // Unknown dimensions become one less than the bucket's boundary.
    kNot,
    kCount,
  };

  // An element goes to the first bucket whose boundary is above its length, or else to the last.
  std::vector<double> boundaries;
  std::vector<int64_t> batch_sizes;
  Pad pad = Pad::kToLongest;
  RowPadding padding{};
  bool drop_remainder = false;
};

// `ordered` is as for filter().
StagePtr bucket_by_sequence_length(StagePtr input, const TracedFunction& length, bool ordered,
                                   Bucketing bucketing);

// The sizes are used in turn, again and again.
StagePtr rebatch(StagePtr input, std::vector<Count> batch_sizes, bool drop_remainder);

struct Packing {
  // Which sequences are cut where a row ends.
  enum class Split : uint8_t { kNever, kLong, kAlways, kCount };

  std::vector<int64_t> lengths;  // Of a row, for each component.
  Split split = Split::kNever;
  int64_t open_rows = 32;
  Element padding_values{};  // As in RowPadding.
  // Each component gives its values, segment ids and positions. This has the place in the output of
  // each of those, or is empty for that order.
  std::vector<int64_t> places{};
};

StagePtr pack(StagePtr input, Packing packing);

struct Tokenizing {
  // It is pure. Given a vector of strings for each of `texts`, it returns the int64 number of
  // tokens of each element, and then `columns` int32 vectors with the tokens of all, end to end.
  CallbackPtr encoder;
  std::vector<int64_t> texts;  // The components that it reads.
  int64_t columns = 1;
  // What each component of the output is: one of the input's, or counting on from those, a column.
  std::vector<int64_t> sources;
};

StagePtr tokenize(StagePtr input, Tokenizing tokenizing);

}  // namespace feedline::stages
