#pragma once

#include <string_view>

#include "stages/node_form.h"
#include "stages/source_file.h"

namespace feedline::stages {

// The form of records that a cursor has read. A recipe holds the bytes, and a state only the place.
class RecordForm final : public NodeForm {
 public:
  RecordForm(Node& node, const RecordReading& reading) : NodeForm(node), reading_(reading) {}

  const RecordReading& reading() const { return reading_; }

  // Thread-safe.
  Recipe make(const Ref<SourceFile>& file, RecordPosition position, std::string_view bytes) const;
  Recipe read(RecipeReader& in) const;

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;
  void write(const Recipe& recipe, RecipeWriter& out) const override;
  std::string origin(const Recipe& recipe) const override;

 private:
  const RecordReading& reading_;
};

}  // namespace feedline::stages
