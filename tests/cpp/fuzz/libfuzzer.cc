// Gives libFuzzer one target: `feedline_fuzz NAME CORPUS [OPTION...]`. With no name it lists them.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "feedline/error.h"
#include "feedline/limits.h"
#include "target.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const uint8_t*, size_t));

namespace {

using feedline::test::FuzzTarget;

const FuzzTarget* chosen_target = nullptr;

int run_chosen_target(const uint8_t* data, size_t size) {
  try {
    chosen_target->run({reinterpret_cast<const char*>(data), size});
  } catch (const feedline::Error&) {  // NOLINT(bugprone-empty-catch): refusing is right.
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<FuzzTarget>& targets = feedline::test::fuzz_targets();
  const auto target = std::ranges::find(targets, argc > 2 ? argv[1] : "", &FuzzTarget::name);
  if (target == targets.end()) {
    for (const FuzzTarget& each : targets) std::cout << each.name << '\n';
    return argc == 1 ? 0 : 2;
  }
  chosen_target = &*target;
  feedline::set_limit(feedline::Limit::kImagePixels, feedline::test::kFuzzedPixels);

  const std::filesystem::path corpus = argv[2];
  std::filesystem::create_directories(corpus);
  for (int number = 0; const std::string& seed : target->seeds()) {
    std::ofstream(corpus / ("seed-" + std::to_string(number++)), std::ios::binary) << seed;
  }
  argv[1] = argv[0];
  ++argv;
  --argc;
  return LLVMFuzzerRunDriver(&argc, &argv, run_chosen_target);
}
