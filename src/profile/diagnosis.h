#pragma once

#include "profile/profile.h"

namespace feedline {

// Says what kept the consumer waiting, if anything did, and what to do about it.
Bottleneck diagnose(const Profile& profile);

}  // namespace feedline
