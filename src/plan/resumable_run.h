#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "plan/node.h"

// A Subrun that another process can go on with. src/runtime implements it.
namespace feedline {

// A run's cursors as they stood after `position` elements. The default is the start.
struct ResumePoint {
  int64_t position = 0;
  std::string cursors{};
};

class ResumableRun : public Subrun {
 public:
  // At or before the element that next() would give. Thread-safe.
  virtual ResumePoint resume_point() = 0;
};

// As Runtime::spawn(). `from` is of the same plan with the same draws, and not past `first`.
std::unique_ptr<ResumableRun> start_resumable_run(StagePtr stage, const Node& model, int64_t first,
                                                  const ResumePoint& from);

}  // namespace feedline
