#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "base/fail.h"

namespace feedline {

[[noreturn]] inline void fail_with_errno(std::string_view action, const std::string& path) {
  const int number = errno;
  Code code = Code::kUnavailable;
  if (number == ENOENT || number == ENOTDIR) code = Code::kNotFound;
  if (number == EACCES || number == EPERM) code = Code::kPermissionDenied;
  fail(code, "cannot {} '{}': {}", action, path, std::generic_category().message(number));
}

// The path for a system call, which would silently cut it at a NUL.
inline const char* c_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) invalid("a path cannot contain a NUL byte");
  return path.c_str();
}

}  // namespace feedline
