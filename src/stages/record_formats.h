#pragma once

#include <string_view>

#include "expr/graph.h"
#include "io/record_file.h"
#include "plan/plan_wire.h"

namespace feedline::stages {

// Makes a format known, as a kind of stage. `make` throws for bad attributes. Call this to
// initialise a constant at namespace scope.
bool register_record_format(std::string_view name, RecordFormatPtr (*make)(const Attrs&));

// A format, as a plan names it. Every format takes the attribute "compressed", which is
// RecordReading::is_compressed.
class NamedFormat {
 public:
  NamedFormat(std::string_view name, Attrs attrs);

  std::string_view name() const { return name_; }
  const RecordReading& reading() const { return reading_; }
  // Of the attributes that decide the records.
  uint64_t hash() const;

  void write(PlanWriter& out) const;
  static NamedFormat read(PlanReader& in);

 private:
  std::string_view name_;
  Attrs attrs_;
  RecordReading reading_;
};

}  // namespace feedline::stages
