#pragma once

#include <cstdint>

// The two structures of Arrow's C data interface. Their layout is a frozen ABI, so nothing of Arrow
// is needed to build or link.
namespace feedline {

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;  // Negative if they were not counted.
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

// A record batch that a producer has exported, or may: it is released with this.
struct ArrowBatch {
  ArrowBatch() = default;
  ArrowBatch(const ArrowBatch&) = delete;
  ArrowBatch& operator=(const ArrowBatch&) = delete;
  ~ArrowBatch() {
    if (array.release) array.release(&array);
    if (schema.release) schema.release(&schema);
  }

  ArrowSchema schema{};
  ArrowArray array{};
};

}  // namespace feedline
