#pragma once

#include <string_view>

#include "stages/node_form.h"
#include "stages/source_file.h"

namespace feedline::stages {

// A copy of `bytes` for which place_of() works.
Bytes located_record(const Ref<SourceFile>& file, RecordPosition position, std::string_view bytes);

// The form of records that a cursor has read. A recipe holds the bytes, and a state only the place.
class RecordForm final : public NodeForm {
 public:
  RecordForm(Node& node, const RecordReading& reading) : NodeForm(node), reading_(reading) {}

  const RecordReading& reading() const { return reading_; }

  // How large the next block of any of its files is likely to be. Cursors only.
  std::optional<size_t>& block_bytes() const { return block_bytes_; }

  // Thread-safe.
  Recipe make(const Ref<SourceFile>& file, RecordPosition position, std::string_view bytes) const;
  Recipe read(RecipeReader& in) const;

  std::unique_ptr<Evaluator> evaluator(Workspace& workspace) const override;
  void write(const Recipe& recipe, RecipeWriter& out) const override;
  std::string origin(const Recipe& recipe) const override;

 private:
  const RecordReading& reading_;
  mutable std::optional<size_t> block_bytes_;
};

}  // namespace feedline::stages
