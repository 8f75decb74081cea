#pragma once

#include <cstdint>
#include <vector>

#include "feedline/tensor.h"

// Kernels that compare values. In their order the two zeros are equal, and NaN is the greatest.
// Indexes are int32 or int64, and the caller has checked that they fit.
namespace feedline {

// Sorts numbers or bools along `axis`, and keeps as many as `values` and the int32 `indexes` have
// room for there. Equal values stay in their order.
void sort_into(const Tensor& in, int axis, bool descending, Tensor& values, Tensor& indexes);

// Where each value would go in its row of `sorted`: before the equal ones, or after them. The two
// have one dtype, and as many rows along their last axes.
void search_sorted(const Tensor& sorted, const Tensor& values, bool after, Tensor& indexes);

// Gives the position at which each distinct value first occurs, and sets `groups` to each value's
// index in that list. A NaN equals nothing. Strings are allowed.
std::vector<int64_t> find_distinct(const Tensor& in, Tensor& groups);

}  // namespace feedline
