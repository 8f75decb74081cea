#pragma once

#include <string>
#include <vector>

#include "feedline/tensor.h"

namespace feedline {

// One tensor that is taken from each nested record, be that JSON or a row of Arrow. Its path is
// only keys: every list on the way adds a dimension, so a list of objects becomes an object of
// lists.
struct Field {
  std::vector<std::string> path;
  TensorSpec spec;  // Of known rank.
  // A scalar that stands for a missing value, or no values if nothing may.
  Tensor fallback;
  // Whether the data gave its type, and not the user.
  bool is_inferred = false;

  // "answers.text".
  std::string name() const;

  // Throws if there is no fallback.
  const std::byte* missing_value() const;
  [[noreturn]] void refuse_uneven(int64_t one_length, int64_t another) const;
};

// `given` is the user's default, or holds nothing. With none, an inferred float falls back to NaN
// and an inferred string to "".
Field make_field(std::vector<std::string> path, const TensorSpec& spec, const Tensor& given,
                 bool is_inferred);

}  // namespace feedline
