#include "base/random.h"

#include <Random123/philox.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "base/fork.h"
#include "base/system.h"

namespace feedline {
namespace {

class GlobalSeed {
 public:
  static GlobalSeed& instance() {
    static GlobalSeed& seed = *new GlobalSeed;  // Never destroyed: threads may outlive statics.
    return seed;
  }

  void set(std::optional<int64_t> seed) {
    const std::lock_guard lock(mutex_);
    seed_ = seed;
    eager_draws_.clear();
  }

  DrawKeys keys() {
    const std::lock_guard lock(mutex_);
    return keys_locked();
  }

  RandomStream next_stream(std::optional<int64_t> op_seed) {
    const std::lock_guard lock(mutex_);
    return {keys_locked().for_op(op_seed, 0), eager_draws_[op_seed]++};
  }

 private:
  DrawKeys keys_locked() {
    if (seed_) return {.automatic = mix(1, *seed_), .named = mix(2, *seed_)};
    // A forked child must not repeat its parent's draws.
    if (std::exchange(entropy_generation_, fork_generation()) != fork_generation()) {
      entropy_ = system_entropy();
    }
    return {.automatic = mix(entropy_, keys_made_++), .named = 0};
  }

  ForkSafeMutex mutex_;
  std::optional<int64_t> seed_;
  std::map<std::optional<int64_t>, uint64_t> eager_draws_;
  uint64_t entropy_ = system_entropy();
  uint64_t entropy_generation_ = fork_generation();
  uint64_t keys_made_ = 0;
};

thread_local EagerDrawScope* innermost_scope = nullptr;

uint32_t low(uint64_t word) { return static_cast<uint32_t>(word); }
uint32_t high(uint64_t word) { return static_cast<uint32_t>(word >> 32); }

}  // namespace

void RandomStream::fill(std::span<uint64_t> words, uint64_t first) const {
  for (size_t done = 0; done < words.size();) {
    const uint64_t block = (first + done) / 2;
    const auto bits = r123::Philox4x32()({{low(block), high(block), low(position), high(position)}},
                                         {{low(key), high(key)}});
    if ((first + done) % 2 == 0) words[done++] = bits[0] | (uint64_t{bits[1]} << 32);
    if (done < words.size()) words[done++] = bits[2] | (uint64_t{bits[3]} << 32);
  }
}

void set_global_seed(std::optional<int64_t> seed) { GlobalSeed::instance().set(seed); }

DrawKeys keys_from_global_seed() {
  DrawKeys keys = GlobalSeed::instance().keys();
  if (innermost_scope) {
    const RandomStream stream = next_eager_stream({});
    keys.automatic = mix(stream.key, stream.position);
  }
  return keys;
}

RandomStream next_eager_stream(std::optional<int64_t> seed) {
  EagerDrawScope* scope = innermost_scope;
  if (!scope) return GlobalSeed::instance().next_stream(seed);
  return {scope->keys_.for_op(seed, scope->draws_++), scope->position_};
}

EagerDrawScope::EagerDrawScope(const DrawKeys& keys, uint64_t position)
    : keys_(keys), position_(position), enclosing_(std::exchange(innermost_scope, this)) {}

std::optional<uint64_t> EagerDrawScope::seed() {
  if (!innermost_scope) return std::nullopt;
  return mix(innermost_scope->keys_.automatic, innermost_scope->position_);
}

EagerDrawScope::~EagerDrawScope() { innermost_scope = enclosing_; }

// A Feistel network over the next even power of two, walked until it lands inside the range.
// Halves of under three bits would mix too poorly.
Permutation::Permutation(uint64_t size, uint64_t key)
    : size_(size),
      key_(key),
      half_bits_(std::max(3, (static_cast<int>(std::bit_width(size - 1)) + 1) / 2)) {}

uint64_t Permutation::operator()(uint64_t index) const {
  constexpr uint64_t kRounds = 8;
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  do {
    uint64_t left = index >> half_bits_;
    uint64_t right = index & mask;
    for (uint64_t round = 0; round < kRounds; ++round) {
      left = std::exchange(right, left ^ (mix(key_, (right * kRounds) + round) & mask));
    }
    index = (left << half_bits_) | right;
  } while (index >= size_);
  return index;
}

}  // namespace feedline
