#pragma once

#include <vector>

#include "kernels/chain.h"
#include "kernels/image/gather.h"

namespace feedline::imaging {

// The indexed copy of an image of bytes and the chain that normalises it, as one loop. The reads
// of the image then overlap with the writes of the result, and both mostly miss the cache.
class PickedRows final : public Rows {
 public:
  // Returns false if they cannot be one loop. `map` runs `chain`. No axis may be empty or padded.
  // The arguments must outlive the reads.
  bool open(const Tensor& source, const AxisMaps& axes, const PixelMap& map, const Chain& chain);

  void read(int64_t first, int64_t count, Slot& out) override;

 private:
  bool find_picks();

  const Tensor* source_ = nullptr;
  const AxisMaps* axes_ = nullptr;
  const Chain* chain_ = nullptr;
  std::vector<int64_t> places_;  // Of each value of a row, from the row's offset.
  int64_t source_begin_ = 0;
  int64_t source_end_ = 0;
  std::vector<BytePicks> picks_;
  Slot blank_row_;
  Slot mapped_row_;
};

}  // namespace feedline::imaging
