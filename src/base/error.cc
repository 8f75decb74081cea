#include "feedline/error.h"

#include <new>

#include "base/fail.h"
#include "base/urls.h"
#include "base/utf8.h"

namespace feedline {
namespace {

// Messages quote paths and the content of files, and end up on terminals and in logs.
std::string fit_to_show(std::string words) {
  return escape_unprintable(hide_credentials(std::move(words)));
}

std::exception_ptr wrap_current(Error error, std::string_view stage, std::string_view element) {
  error.locate(stage, element);
  try {
    std::throw_with_nested(std::move(error));
  } catch (const Error&) {
    return std::current_exception();
  }
}

}  // namespace

Error::Error(Code code, std::string message)
    : code_(code), message_(fit_to_show(std::move(message))) {}

void Error::prefix(std::string_view context) {
  if (stage_.empty()) message_ = text("{}: {}", fit_to_show(std::string(context)), message_);
}

void Error::locate(std::string_view stage, std::string_view element) {
  if (!stage_.empty()) return;
  prefix(stage);
  if (!element.empty()) message_ += text(" (at {})", fit_to_show(std::string(element)));
  stage_ = stage;
}

bool is_io_failure(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const FileChanged&) {
    return true;
  } catch (const Error& other) {
    // A limit is met by every process alike. A lack of memory is not, and nests a std::bad_alloc.
    if (other.code() == Code::kResourceExhausted) {
      return dynamic_cast<const std::nested_exception*>(&other) != nullptr;
    }
    return other.code() == Code::kNotFound || other.code() == Code::kPermissionDenied ||
           other.code() == Code::kUnavailable || other.code() == Code::kDeadlineExceeded;
  }
}

std::exception_ptr capture_error(std::string_view stage, std::string_view element) {
  try {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (Error& error) {
    error.locate(stage, element);
    return std::current_exception();
  } catch (const std::bad_alloc&) {
    return wrap_current(Error(Code::kResourceExhausted, "out of memory"), stage, element);
  } catch (const std::exception& cause) {
    return wrap_current(Error(Code::kUnknown, cause.what()), stage, element);
  } catch (...) {
    return wrap_current(Error(Code::kUnknown, "an exception of unknown type"), stage, element);
  }
}

}  // namespace feedline
