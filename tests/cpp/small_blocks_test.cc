#include "base/small_blocks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <span>
#include <thread>
#include <vector>

namespace feedline::test {
namespace {

// Each round's threads free what others made, and end with blocks of their own.
TEST(SmallBlocks, NeverOverlapAsTheyChangeThreads) {
  using Blocks = std::vector<std::span<char>>;
  const auto renew = [](Blocks& blocks, int round) {
    for (size_t i = 0; i < blocks.size(); ++i) {
      const auto tag = static_cast<char>(i);
      EXPECT_EQ(std::ranges::count(blocks[i], tag), std::ssize(blocks[i]));
      free_small(blocks[i].data(), blocks[i].size());
      const size_t size = (i / 2) + (static_cast<size_t>(round) * 7);
      blocks[i] = {static_cast<char*>(allocate_small(size)), size};
      std::ranges::fill(blocks[i], tag);
    }
  };
  std::vector<Blocks> sets(3, Blocks(4800));
  for (int round = 0; round < 6; ++round) {
    std::vector<std::jthread> threads;
    threads.reserve(sets.size());
    for (Blocks& blocks : sets) threads.emplace_back([&, round] { renew(blocks, round); });
  }
  for (const Blocks& blocks : sets) {
    for (const std::span<char> block : blocks) free_small(block.data(), block.size());
  }
}

}  // namespace
}  // namespace feedline::test
