#pragma once

#include <string>

#include "profile/profile.h"

namespace feedline {

// One HTML page in UTF-8, which has no script and loads nothing.
std::string report_page(const Profile& profile);

}  // namespace feedline
