#include "profile/outline.h"

#include <algorithm>
#include <vector>

#include "base/fail.h"
#include "profile/wording.h"

namespace feedline {
namespace {

bool joins_datasets(const Stage& stage) {
  return stage.inputs().size() > 1 && !has_inner_dataset(stage);
}

std::string call_of(const Stage& stage) {
  constexpr size_t kLongestDetail = 40;
  std::string detail = stage.function_name();
  if (joins_datasets(stage)) detail = text("{} datasets", stage.inputs().size());
  if (has_inner_dataset(stage)) {
    const Stage* inner = &stage.input(1);
    while (inner->role() != Stage::Role::kSource && inner->inputs().size() == 1) {
      inner = &inner->input();
    }
    if (inner->role() == Stage::Role::kSource && inner->traits().has_files) detail = inner->kind();
  }
  if (detail.empty()) detail = stage.arguments();
  if (detail.empty()) return std::string(stage.kind());
  return text("{}({})", stage.kind(), wording::shown(detail, kLongestDetail));
}

}  // namespace

bool has_inner_dataset(const Stage& stage) {
  return stage.kind() == "flat_map" || stage.kind() == "interleave" || stage.kind() == "nested";
}

std::string outline(const Stage& root) {
  constexpr size_t kMostStages = 10;
  std::vector<const Stage*> chain = {&root};
  while (chain.back()->role() != Stage::Role::kSource && !joins_datasets(*chain.back()) &&
         !chain.back()->inputs().empty()) {
    chain.push_back(&chain.back()->input());
  }
  std::ranges::reverse(chain);
  std::vector<std::string> calls = {call_of(*chain[0])};
  size_t next = 1;
  if (chain.size() > kMostStages) {
    next = chain.size() - (kMostStages - 2);
    calls.push_back(text("({} more)", next - 1));
  }
  for (; next < chain.size(); ++next) calls.push_back(call_of(*chain[next]));
  return join(calls, " -> ");
}

}  // namespace feedline
