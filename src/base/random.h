#pragma once

#include <cstdint>
#include <optional>
#include <span>

// Counter-based randomness: a draw is a pure function of a key and a position.
// Every function here is part of the state format, and golden tests pin the results.
namespace feedline {

// Hashes `value` into `key`. For a fixed key, distinct values give distinct results.
constexpr uint64_t mix(uint64_t key, uint64_t value) {
  const auto scramble = [](uint64_t x) {  // SplitMix64's finaliser.
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  };
  return scramble(scramble(key + 0x9e3779b97f4a7c15) + value);
}

// Maps uniform bits to [0, bound). The bias is below bound / 2^64.
constexpr uint64_t below(uint64_t bound, uint64_t bits) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(bits) * bound) >> 64);
}

// An endless sequence of random words: Philox4x32-10, with (block, position) as its counter.
struct RandomStream {
  uint64_t key = 0;
  uint64_t position = 0;

  // Words [first, first + words.size()).
  void fill(std::span<uint64_t> words, uint64_t first = 0) const;
};

// What a stage's draws start from: `automatic` for ops with no seed of their own, and `named` for
// ops that have one. Only the first depends on where the stage is in the plan.
struct DrawKeys {
  uint64_t automatic = 0;
  uint64_t named = 0;

  // The key of a function's `ordinal`th random op.
  uint64_t for_op(std::optional<int64_t> seed, int64_t ordinal) const {
    return seed ? mix(named, *seed) : mix(automatic, ordinal);
  }

  friend bool operator==(const DrawKeys&, const DrawKeys&) = default;
};

// Seeds the stages built, and the eager draws made, from now on. With no seed, they use entropy.
void set_global_seed(std::optional<int64_t> seed);

// Keys from the global seed. With none set, `automatic` is fresh on every call. Inside an
// EagerDrawScope it is one of that scope's draws.
DrawKeys keys_from_global_seed();

// The stream of a random op that runs at once, outside any trace. Successive calls differ.
RandomStream next_eager_stream(std::optional<int64_t> seed);

// While one lives, this thread's eager draws depend only on its arguments and on their order, so
// that user code in a pipeline draws as reproducibly as a traced function does.
class EagerDrawScope {
 public:
  EagerDrawScope(const DrawKeys& keys, uint64_t position);
  EagerDrawScope(const EagerDrawScope&) = delete;
  EagerDrawScope& operator=(const EagerDrawScope&) = delete;
  ~EagerDrawScope();

  // A seed for other libraries' generators, from this thread's innermost scope. It moves no draw.
  static std::optional<uint64_t> seed();

 private:
  friend RandomStream next_eager_stream(std::optional<int64_t> seed);

  DrawKeys keys_;
  uint64_t position_;
  int64_t draws_ = 0;
  EagerDrawScope* enclosing_;
};

// A keyed bijection on [0, size), in constant memory.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t key);

  uint64_t operator()(uint64_t index) const;

 private:
  uint64_t size_;
  uint64_t key_;
  int half_bits_;
};

}  // namespace feedline
