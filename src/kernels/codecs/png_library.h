#pragma once

#include <spng.h>

#include <memory>
#include <new>
#include <string_view>

#include "base/fail.h"

namespace feedline {

// One use of libspng.
class SpngContext {
 public:
  // `context` starts each message.
  SpngContext(int flags, std::string_view context)
      : state_(spng_ctx_new(flags), spng_ctx_free), context_(context) {
    if (!state_) throw std::bad_alloc();
  }

  spng_ctx* get() const { return state_.get(); }

  // Throws unless `status` is success.
  void check(int status) const {
    if (status == SPNG_EMEM) throw std::bad_alloc();
    if (status != SPNG_OK) invalid("{}: {}", context_, spng_strerror(status));
  }

 private:
  std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> state_;
  std::string_view context_;
};

}  // namespace feedline
