#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plan/node.h"
#include "runtime/conversation.h"

// What the replicas of a distributed plan must have in common before the first step.
namespace feedline {

// Throws on every replica, naming the difference, unless their plans, seeds, epochs and positions
// agree. Returns `draws`, with replica 0's wherever there was no seed, and gives those to the
// stages.
std::vector<NodeDraws> agree_on_start(Conversation& others, const Stage& root,
                                      std::span<const NodeDraws> draws, int64_t position,
                                      const std::function<void()>& poll);

// For replicas that cannot talk: throws if one with no seed would choose other rows than the rest.
void require_seeds(const Stage& root);

}  // namespace feedline
