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

class Table {
 public:
  // The inputs of a stage that has several are indented.
  void add(const Stage& stage, size_t indent, Rewriting rewriting) {
    for (const StagePtr& input : stage.inputs()) {
      add(*input, indent + (stage.inputs().size() > 1 ? 2 : 0), rewriting_above(stage, rewriting));
    }
    std::string name = std::string(indent, ' ') + label_of(stage, next_number_);
    if (stage.role() != Stage::Role::kHint) ++next_number_;
    if (!stage.arguments().empty()) name += text(" {}", stage.arguments());
    rows_.push_back(
        {name, length_of(stage), describe(stage.spec()), how_it_runs(stage, rewriting)});
  }

  std::string to_string() const {
    std::array<size_t, kColumns> widths{};
    for (const Row& row : rows_) {
      for (size_t i = 0; i < kColumns; ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::vector<std::string> lines;
    lines.reserve(rows_.size());
    for (const Row& row : rows_) {
      lines.push_back(text("{:<{}}  {:>{}}  {:<{}}  {}", row[0], widths[0], row[1], widths[1],
                           row[2], widths[2], row[3]));
    }
    return join(lines, "\n");
  }

 private:
  static constexpr size_t kColumns = 4;
  using Row = std::array<std::string, kColumns>;

  int next_number_ = 0;
  std::vector<Row> rows_ = {{"stage", "length", "element", "how it runs"}};
};

}  // namespace

std::string explain(const Stage& root, bool optimize) {
  Table table;
  table.add(root, 0, optimize ? Rewriting::kFull : Rewriting::kOff);
  return table.to_string();
}

}  // namespace feedline
