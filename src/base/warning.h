#pragma once

#include <string>

namespace feedline {

using WarningHandler = void (*)(const std::string& message);

// Replaces the default handler, which prints to standard error.
void set_warning_handler(WarningHandler handler);

// The default handler. Any thread may call it.
void print_warning(const std::string& message);

// Call only on the user's own thread: a handler may throw, as Python's warnings can.
void warn(const std::string& message);

}  // namespace feedline
