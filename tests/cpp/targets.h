#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "feedline/tensor.h"

namespace feedline::test {

using Results = std::map<std::string, Tensor>;

inline void expect_same_on_every_target(const std::function<Results()>& compute) {
  const Results best = compute();
  ASSERT_FALSE(best.empty());
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const Results results = compute();
    hwy::SetSupportedTargetsForTest(0);
    for (const auto& [name, tensor] : results) {
      const std::byte* other = best.at(name).data();
      const auto same = std::mismatch(tensor.data(), tensor.data() + tensor.byte_size(), other);
      EXPECT_EQ((same.first - tensor.data()) / size_of(tensor.dtype()), size_t(tensor.size()))
          << name << " differs there on " << hwy::TargetName(target);
    }
  }
}

}  // namespace feedline::test
