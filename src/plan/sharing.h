#pragma once

#include <cstdint>
#include <string_view>

#include "feedline/replicas.h"

namespace feedline {

// The kind of the stage that keeps one replica's part of a source. Its arguments are all that
// differs between the signatures of the replicas' plans.
inline constexpr std::string_view kShareKind = "share";

// What the rest of a plan, and its run, need to know of a `distribute` in it.
struct Sharing {
  // How the replicas come to take the same number of steps.
  enum class Ending : uint8_t {
    kTogether,   // Their cursors end at the same step, or never.
    kWithFirst,  // They vote, and all end when one does.
    kWithLast,   // They vote, and one that has ended gives masked rows until all have.
    kCount,
  };

  Replica replica;
  bool by_source = false;
  Ending ending = Ending::kTogether;

  friend bool operator==(const Sharing&, const Sharing&) = default;
};

}  // namespace feedline
