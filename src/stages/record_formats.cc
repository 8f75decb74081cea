#include "stages/record_formats.h"

#include <map>

#include "io/fixed_length.h"
#include "io/tfrecord.h"
#include "stages/records.h"

namespace feedline::stages {
namespace {

// Filled before main(), and never destroyed: threads may outlive static objects.
auto& format_makers() {
  static auto& table = *new std::map<std::string_view, RecordFormatPtr (*)(const Attrs&)>;
  return table;
}

const bool kBinaryFormatsRegistered =
    register_record_format("tfrecord", [](const Attrs&) { return tfrecord_format(); }) &&
    register_record_format("fixed_length", [](const Attrs& attrs) {
      return fixed_length_format(attrs.get<int64_t>("record_bytes"),
                                 attrs.find_as<int64_t>("header_bytes").value_or(0),
                                 attrs.find_as<int64_t>("footer_bytes").value_or(0));
    });

}  // namespace

bool register_record_format(std::string_view name, RecordFormatPtr (*make)(const Attrs&)) {
  format_makers().emplace(name, make);
  return register_stage(name,
                        [](PlanReader& in) { return records(in.input(), NamedFormat::read(in)); });
}

NamedFormat::NamedFormat(std::string_view name, Attrs attrs) : attrs_(std::move(attrs)) {
  const auto maker = format_makers().find(name);
  if (maker == format_makers().end()) {
    fail(Code::kUnimplemented, "there is no record format named '{}'", name);
  }
  name_ = maker->first;
  reading_.format = in_context(name_, [&] { return maker->second(attrs_); });
  if (attrs_.contains("compressed")) reading_.is_compressed = attrs_.flag("compressed");
}

uint64_t NamedFormat::hash() const {
  Attrs deciding = attrs_;
  deciding.erase("compressed");
  PlanWriter out;
  out.string(name_);
  write_attrs(out, out.user_code, deciding);
  return hash_bytes(out.take());
}

void NamedFormat::write(PlanWriter& out) const {
  out.string(name_);
  write_attrs(out, out.user_code, attrs_);
}

NamedFormat NamedFormat::read(PlanReader& in) {
  const std::string_view name = in.string();
  return {name, read_attrs(in, in.user_code)};
}

}  // namespace feedline::stages
