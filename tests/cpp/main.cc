#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "support.h"

int main(int argc, char** argv) {
  // Whatever the machine, Options::threads can then choose any width up to 8.
  setenv("FEEDLINE_THREADS", "8", 1);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  const std::filesystem::path scratch = feedline::test::write_file("cache", "");
  setenv("XDG_CACHE_HOME", scratch.parent_path().c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}

// The references to an exception are counted atomically inside libstdc++, where ThreadSanitizer
// cannot see it. So freeing one looks like a race with the last thread that read it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\n";
}
