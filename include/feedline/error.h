#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "feedline/export.h"

namespace feedline {

// The numbers are part of the state format.
enum class Code : uint8_t {
  kUnknown = 0,             // User code threw something that is not an Error.
  kInvalidArgument = 1,     // A value or shape that cannot be used.
  kWrongType = 2,           // A dtype that cannot be used.
  kNotFound = 3,            // A file that does not exist.
  kPermissionDenied = 4,    // A file that may not be read.
  kUnavailable = 5,         // Any other I/O failure.
  kDataLoss = 6,            // Stored bytes that are damaged, cut short or changed.
  kResourceExhausted = 7,   // Out of memory, or past a stated limit.
  kFailedPrecondition = 8,  // A call that is wrong in the present state.
  kDeadlineExceeded = 9,    // A stall that outlasted Options::stall_timeout.
  kUnimplemented = 10,      // Something that Feedline does not offer.
};

// Every failure that Feedline reports. The end of data and an early stop are not failures.
class FEEDLINE_API Error : public std::exception {
 public:
  Error(Code code, std::string message);

  Code code() const { return code_; }

  // The whole text, as "stage: op: cause".
  const char* what() const noexcept override { return message_.c_str(); }

  // The stage where the failure arose, or "" if it arose outside a running pipeline.
  const std::string& stage() const { return stage_; }

  // Puts `context` before the text. Does nothing once the error has a stage.
  void prefix(std::string_view context);

  // Names the stage and the element at fault. Only the first call counts, so an error that has
  // its stage is immutable and may be shared between threads.
  void locate(std::string_view stage, std::string_view element = {});

 private:
  Code code_;
  std::string message_;
  std::string stage_;
};

}  // namespace feedline
