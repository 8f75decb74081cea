#pragma once

#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "feedline/export.h"
#include "feedline/stats.h"
#include "feedline/tensor.h"

namespace feedline {

class Iteration;

// One epoch of a Dataset, which it keeps alive. Work starts at the first next().
// next(), save(), restore(), stats(), report() and close() may be called from any threads at once.
// After a fork, an inherited iterator throws in the child; make a new one there.
class FEEDLINE_API Iterator {
 public:
  Iterator(Iterator&&) noexcept;
  Iterator& operator=(Iterator&&) noexcept;
  // Closes it.
  ~Iterator();

  // The next element. Nothing at the end and after close(), however often it is called.
  // If that element failed, this throws an Error, and the next call goes on with the one after.
  // Another exception from user code is nested in the Error: see std::rethrow_if_nested.
  std::optional<Element> next();

  // The place just after the last element that next() gave. It works after close() too.
  std::string save();

  // Goes to a saved place, in any process, and restores the seeds and epoch counters of the
  // dataset. If the state is damaged or from another pipeline, it throws and changes nothing.
  void restore(std::string_view state);

  // These two work after the end and after close() too.
  Stats stats();
  // Writes the plan, stats() and the consumer's waiting over time as one HTML page. A reader of
  // that local file sees all of it or none.
  void report(const std::string& path);

  // Stops all work. A thread that is still inside user code after half a second is left to end by
  // itself. Calling it again does nothing.
  void close();

  // For range-based for loops.
  class Position {
   public:
    Element& operator*() { return *element_; }  // NOLINT(bugprone-unchecked-optional-access)
    Position& operator++() {
      element_ = source_->next();
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !element_; }

   private:
    friend class Iterator;
    explicit Position(Iterator& source) : source_(&source), element_(source.next()) {}

    Iterator* source_;
    std::optional<Element> element_;
  };
  Position begin() { return Position(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  friend class Dataset;
  explicit Iterator(std::unique_ptr<Iteration> iteration);

  std::unique_ptr<Iteration> iteration_;
};

}  // namespace feedline
