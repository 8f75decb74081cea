#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Whatever the machine, Options::threads can then choose any width up to 8.
  setenv("FEEDLINE_THREADS", "8", 1);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
