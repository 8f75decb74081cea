#include "plan/store_key.h"

#include <map>

#include "base/fail.h"
#include "base/wire.h"
#include "plan/plan_wire.h"

namespace feedline {
namespace {

// Only a global seed gives the ops that name a seed of their own a key.
bool has_user_seed(const Randomness& randomness) { return randomness.seeds().named != 0; }

class StoreKeyHasher {
 public:
  StoreKeyHasher(const std::optional<std::string>& version, const std::function<void()>& poll)
      : version_(version), poll_(poll) {}

  void visit(const Stage& stage) {
    if (const auto* keyed = dynamic_cast<const HasStoreKey*>(&stage)) {
      hash = mix(hash, keyed->input_key());
      return;
    }
    for (const StagePtr& input : stage.inputs()) visit(*input);
    for (const UserCodePtr& code : stage.user_code()) {
      if (!version_) {
        invalid("{} cannot be hashed, so a change to it would go unnoticed; give a version",
                code->describe());
      }
      // The version covers each piece of code once, and not where it is used.
      hash = mix(hash, code_numbers_.try_emplace(code.get(), code_numbers_.size()).first->second);
    }
    if (const Randomness* randomness = stage.randomness()) {
      const DrawKeys seeds = has_user_seed(*randomness) ? randomness->seeds() : DrawKeys();
      hash = mix(mix(hash, seeds.automatic), seeds.named);
    }
    if (const auto* holder = dynamic_cast<const HoldsArrays*>(&stage)) {
      for (const Tensor& array : holder->arrays()) add_numbers(array);
    }
  }

  uint64_t hash = 0;

 private:
  void add_numbers(const Tensor& array) {
    constexpr size_t kPiece = size_t{64} << 20;
    if (array.dtype() == DType::kString || array.byte_size() <= kPiece) return;  // Not sampled.
    const std::string_view bytes(array.data<char>(), array.byte_size());
    for (size_t offset = 0; offset < bytes.size(); offset += kPiece) {
      if (poll_) poll_();
      hash = hash_bytes(bytes.substr(offset, kPiece), hash);
    }
  }

  const std::optional<std::string>& version_;
  const std::function<void()>& poll_;
  std::map<const void*, size_t> code_numbers_;
};

uint64_t add_node_seeds(uint64_t hash, const Node& node) {
  for (const Node* input : node.inputs()) hash = add_node_seeds(hash, *input);
  if (!node.stage().randomness()) return hash;
  return mix(mix(hash, node.fixed_keys().automatic), node.fixed_keys().named);
}

}  // namespace

uint64_t store_key(const Stage& root, const std::optional<std::string>& version,
                   const std::function<void()>& poll) {
  StoreKeyHasher hasher(version, poll);
  hasher.visit(root);
  const uint64_t key = mix(fingerprint(root), hasher.hash);
  return version ? hash_bytes(*version, key) : key;
}

std::vector<Randomness*> unseeded_stages(const Stage& root) {
  std::vector<Randomness*> found;
  for_each_stage(root, [&](const Stage& stage) {
    Randomness* randomness = stage.randomness();
    if (randomness && !has_user_seed(*randomness)) found.push_back(randomness);
  });
  return found;
}

// The keys are those that Node::fixed_keys() would give.
uint64_t hash_seeds(const Stage& root) {
  uint64_t hash = 0;
  for_each_stage(root, [&](const Stage& stage) {
    if (!stage.randomness()) return;
    const DrawKeys seeds = stage.randomness()->seeds();
    hash = mix(mix(hash, mix(seeds.automatic, stage.random_depth())), seeds.named);
  });
  return hash;
}

uint64_t hash_seeds(const Node& root) { return add_node_seeds(0, root); }

}  // namespace feedline
