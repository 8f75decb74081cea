// Each parser survives seeded mutations of its valid inputs.

#include <random>

#include "fuzz/target.h"
#include "support.h"

namespace feedline::test {
namespace {

void mutate(std::string& input, std::mt19937_64& random) {
  constexpr std::string_view kEdgeBytes("\x00\x01\x7f\x80\xff\n\r\",", 9);
  const size_t at = random() % (input.size() + 1);
  const size_t length = 1 + (random() % 8);
  switch (random() % 5) {
    case 0:
      input.resize(at);
      break;
    case 1:
      input.erase(at, length);
      break;
    case 2:
      input.insert(at, input.substr(random() % (input.size() + 1), length));
      break;
    case 3:
      input.replace(at, length, length, kEdgeBytes[random() % kEdgeBytes.size()]);
      break;
    default:
      input.replace(at, 1, 1, static_cast<char>(random()));
  }
}

TEST(Parsers, SurviveMutationsOfTheirSeeds) {
  constexpr int kRounds = kSanitized ? 300 : 3000;
  const int64_t pixels = limit(Limit::kImagePixels);
  set_limit(Limit::kImagePixels, kFuzzedPixels);
  for (const FuzzTarget& target : fuzz_targets()) {
    SCOPED_TRACE(target.name);
    const std::vector<std::string> seeds = target.seeds();
    for (const std::string& seed : seeds) EXPECT_NO_THROW(target.run(seed));
    std::mt19937_64 random(seeds.size());
    int refused = 0;
    for (int round = 0; round < kRounds; ++round) {
      std::string input = seeds[round % seeds.size()];
      for (int i = 0; i <= round % 3; ++i) mutate(input, random);
      try {
        target.run(input);
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_LT(refused, kRounds);
  }
  set_limit(Limit::kImagePixels, pixels);
}

}  // namespace
}  // namespace feedline::test
