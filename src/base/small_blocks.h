#pragma once

#include <cstddef>

// A front for malloc, for the small objects that one thread makes and another frees. glibc takes an
// arena's lock for each of those; here they change threads a batch at a time, with no lock.
namespace feedline {

// Null if there is no memory. Any size will do, and any thread may free it, with that size.
void* allocate_small(size_t size);
void free_small(void* block, size_t size);

}  // namespace feedline
