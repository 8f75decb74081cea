#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/node.h"

// What decides whether elements that an earlier process stored are those of a plan.
namespace feedline {

// A mix-in for a stage whose content_hash() only samples large arrays.
class HoldsArrays {
 public:
  virtual ~HoldsArrays() = default;
  virtual Element arrays() const = 0;
};

// A mix-in for a stage that has the key of its input, which then needs no version again.
class HasStoreKey {
 public:
  virtual ~HasStoreKey() = default;
  virtual uint64_t input_key() const = 0;
};

// A hash of the stages, their functions and arrays, and the seeds that the user set. It is the same
// in every process. `version` stands for all user code: if there is some, this throws without one.
// While it hashes large arrays it calls `poll`, which may be empty and may throw.
uint64_t store_key(const Stage& root, const std::optional<std::string>& version,
                   const std::function<void()>& poll);

// The random stages whose seeds came from the system, once for each use.
std::vector<Randomness*> unseeded_stages(const Stage& root);

// A hash of all seeds: those that a new run would have, and those that a node's run has.
uint64_t hash_seeds(const Stage& root);
uint64_t hash_seeds(const Node& root);

}  // namespace feedline
