#include "plan/explain.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/tensors.h"
#include "plan/node.h"

namespace feedline {
namespace {

std::string length_of(const Stage& stage) {
  if (is_finite(stage.cardinality())) return std::to_string(stage.cardinality());
  return stage.cardinality() == kInfiniteCardinality ? "endless" : "?";
}

std::string how_it_runs(const Stage& stage, Rewriting rewriting) {
  constexpr std::array kRoles = {"source", "order only", "deferred", "barrier", "hint"};
  std::vector<std::string> parts = {kRoles[static_cast<size_t>(stage.role())]};
  for (const UserCodePtr& code : stage.user_code()) parts.push_back("calls " + code->describe());
  if (std::string notes = stage.notes(rewriting); !notes.empty()) parts.push_back(std::move(notes));
  return join(parts, "; ");
}

void add_plan_rows(const Stage& stage, size_t depth, Rewriting rewriting, int& next_number,
                   std::vector<PlanRow>& rows) {
  for (const StagePtr& input : stage.inputs()) {
    add_plan_rows(*input, depth + (stage.inputs().size() > 1 ? 1 : 0),
                  rewriting_above(stage, rewriting), next_number, rows);
  }
  const int number = stage.role() == Stage::Role::kHint ? -1 : next_number++;
  rows.push_back({depth, number, label_of(stage, number), stage.arguments(), length_of(stage),
                  describe(stage.spec()), how_it_runs(stage, rewriting)});
}

}  // namespace

std::vector<PlanRow> plan_rows(const Stage& root, bool optimize) {
  std::vector<PlanRow> rows;
  int next_number = 0;
  add_plan_rows(root, 0, optimize ? Rewriting::kFull : Rewriting::kOff, next_number, rows);
  return rows;
}

std::string explain(const Stage& root, bool optimize) {
  constexpr size_t kColumns = 4;
  std::vector<std::array<std::string, kColumns>> table = {
      {"stage", "length", "element", "how it runs"}};
  for (const PlanRow& row : plan_rows(root, optimize)) {
    std::string name = std::string(2 * row.depth, ' ') + row.label;
    if (!row.arguments.empty()) name += text(" {}", row.arguments);
    table.push_back({name, row.length, row.element, row.how_it_runs});
  }
  std::array<size_t, kColumns> widths{};
  for (const auto& cells : table) {
    for (size_t i = 0; i < kColumns; ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::vector<std::string> lines;
  lines.reserve(table.size());
  for (const auto& cells : table) {
    lines.push_back(text("{:<{}}  {:>{}}  {:<{}}  {}", cells[0], widths[0], cells[1], widths[1],
                         cells[2], widths[2], cells[3]));
  }
  return join(lines, "\n");
}

}  // namespace feedline
