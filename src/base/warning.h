#pragma once

#include <string>

namespace feedline {

using WarningHandler = void (*)(const std::string& message);

// Replaces the default handler, which prints to standard error.
void set_warning_handler(WarningHandler handler);

// Call only on the user's own thread: a handler may throw, as Python's warnings can.
void warn(const std::string& message);

}  // namespace feedline
