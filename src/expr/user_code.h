#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "feedline/tensor.h"

namespace feedline {

// Code that the engine can only call: a Python function or a C++ lambda. It never runs on a compute
// thread or on the consumer's, so it may block.
class UserCode {
 public:
  virtual ~UserCode() = default;

  // For explain(), and to tell pipelines apart in a state: "Python function augment".
  virtual std::string describe() const = 0;
  // The user's own, if this only guards it.
  virtual const UserCode& unwrapped() const { return *this; }
};

class Callback : public UserCode {
 public:
  // Must not write to its arguments. Thread-safe, unless its stage is an ordered one.
  virtual Element call(const Element& arguments) const = 0;
};

class Generator : public UserCode {
 public:
  // One run from the start. All its calls come on one thread.
  class Pass {
   public:
    virtual ~Pass() = default;

    // Nothing at the end. After an exception, it is called again.
    virtual std::optional<Element> next() = 0;

    // The same, but it may put the values in a row of `columns` instead, and then gives none.
    virtual std::optional<Element> next_into(std::span<Tensor> /*columns*/, int64_t /*row*/) {
      return next();
    }

    // Called once, last, unless the process exits first. Its errors are dropped.
    virtual void close() {}
  };

  // `key` differs between epochs and repeats, and is the same when a pass is replayed.
  virtual std::unique_ptr<Pass> start(const Element& arguments, uint64_t key) const = 0;
};

using UserCodePtr = std::shared_ptr<const UserCode>;
using CallbackPtr = std::shared_ptr<const Callback>;
using GeneratorPtr = std::shared_ptr<const Generator>;

}  // namespace feedline
