#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace feedline::test {

// The pixel limit while targets run, so that a mutated header costs little.
inline constexpr int kFuzzedPixels = 1 << 18;

// A parser under test. fuzz_test.cc gives it seeded mutations, and `make fuzz` gives it to
// libFuzzer. The files in this folder use no GoogleTest.
struct FuzzTarget {
  std::string_view name;
  // It may throw Error. Any other exception is a finding, as is a crash or a hang.
  void (*run)(std::string_view input);
  // Small valid inputs. run() must not throw for them.
  std::vector<std::string> (*seeds)();
};

inline std::vector<FuzzTarget>& fuzz_targets() {
  static std::vector<FuzzTarget> targets;
  return targets;
}

// Call it to initialise a constant at namespace scope.
inline bool register_fuzz_target(const FuzzTarget& target) {
  fuzz_targets().push_back(target);
  return true;
}

}  // namespace feedline::test
