#include "base/warning.h"

#include <fmt/core.h>

#include <atomic>
#include <cstdio>

namespace feedline {
namespace {

constinit std::atomic<WarningHandler> current_handler{print_warning};

}  // namespace

void print_warning(const std::string& message) { fmt::print(stderr, "feedline: {}\n", message); }

void set_warning_handler(WarningHandler handler) { current_handler = handler; }

void warn(const std::string& message) { current_handler.load()(message); }

}  // namespace feedline
