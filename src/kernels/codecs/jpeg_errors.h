#pragma once

#include <array>
#include <csetjmp>
#include <cstdio>
#include <new>
#include <string_view>

// libjpeg's headers need FILE and size_t first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/fail.h"

namespace feedline {

// Turns libjpeg's failures into exceptions, and keeps its warnings quiet. An exception cannot
// portably pass through C, so a failure first jumps back to guard().
class JpegErrors : public jpeg_error_mgr {
 public:
  // `context` starts each message.
  explicit JpegErrors(std::string_view context) : jpeg_error_mgr(), context_(context) {
    jpeg_std_error(this);
    emit_message = [](j_common_ptr, int) {};
    error_exit = [](j_common_ptr state) {
      JpegErrors& self = of(state);
      if (self.msg_code == JERR_OUT_OF_MEMORY) self.jump(nullptr);
      self.format_message(state, self.formatted_.data());
      self.jump(self.formatted_.data());
    };
  }

  template <class State>
  static JpegErrors& of(State* state) {
    return *static_cast<JpegErrors*>(state->err);
  }

  // Every call that can fail goes in a `body`. The jump runs no destructor, so neither the body
  // nor a callback may hold an object that has one.
  template <class Body>
  void guard(const Body& body) {
    if (setjmp(return_point_) != 0) {
      if (!cause_) throw std::bad_alloc();
      invalid("{}: {}", context_, cause_);
    }
    body();
  }

  // Fails from within a callback. No cause means that memory ran out.
  [[noreturn]] void jump(const char* cause) {
    cause_ = cause;
    std::longjmp(return_point_, 1);
  }

 private:
  std::string_view context_;
  const char* cause_ = nullptr;
  std::array<char, JMSG_LENGTH_MAX> formatted_{};
  std::jmp_buf return_point_{};
};

}  // namespace feedline
