#pragma once

#include <vector>

#include "base/slot.h"
#include "io/arrow/c_data.h"
#include "io/field.h"

namespace feedline {

// One field of a record batch, whose buffers are trusted to be as its schema says. Both must
// outlive it. Immutable and thread-safe.
class ArrowColumn {
 public:
  // Throws unless the batch has the field, with its type.
  ArrowColumn(const ArrowBatch& batch, const Field& field);

  // Copies the value, so that it does not keep the batch alive.
  void read(int64_t row, Slot& out) const;

 private:
  // An array on the way to the values.
  struct Level {
    enum class Kind : uint8_t { kStruct, kOffsets, kLargeOffsets, kFixed, kValues };

    const ArrowArray* array;
    Kind kind;
    int64_t width = 0;  // Of kFixed.

    static Level of(const ArrowArray* array, std::string_view format);

    // Where item `index` starts in its child or its bytes. It counts the array's offset.
    int64_t start_of(int64_t index) const;
    bool is_null(int64_t index) const;
  };

  // At each level, a row is a run of neighbours.
  struct Run {
    int64_t first = 0;
    int64_t count = 1;
    Shape shape{};
    // The parts under a null, whose own arrays need not say that they are missing.
    std::vector<std::pair<int64_t, int64_t>> gaps{};
  };

  // Makes it the run of the level's child.
  void descend(const Level& level, Run& run) const;
  void copy(int64_t first, Tensor& out) const;

  const Field* field_;
  std::vector<Level> outer_;
  Level leaf_{};
};

}  // namespace feedline
