#include "io/example_contents.h"

#include "io/example_wire.h"

namespace feedline::example {
namespace {

Contents::Values values_of_feature(std::string_view feature) {
  protozero::pbf_reader field = protobuf::fields_of(feature);
  if (!field.next()) return {};
  if (field.tag() > kListDTypes.size()) protobuf::refuse_field(field);
  const DType dtype = kListDTypes[field.tag() - 1];
  return {true, dtype, List::of_feature(dtype, feature).size(), protobuf::contents_of(field)};
}

}  // namespace

void Contents::Values::for_each_string(const std::function<void(std::string_view)>& visit) const {
  if (dtype != DType::kString) return;
  for_each_item(message, [&](protozero::pbf_reader& item) { visit(protobuf::contents_of(item)); });
}

void Contents::read(std::string_view record) {
  entries_.clear();
  values_.clear();
  bool has_section = false;
  const auto read_section = [&](uint32_t number, std::string_view map) {
    if (number > static_cast<uint32_t>(Section::kFeatureLists)) return;
    has_section = true;
    for_each_entry(map, [&](std::string_view key, std::string_view value) {
      add(static_cast<Section>(number), key, value);
    });
  };
  protobuf::checked([&] { protobuf::for_each_part(record, read_section); });
  // Many short texts pass for a message whose fields are all unknown.
  if (!has_section && !record.empty()) invalid("it has no features");
}

void Contents::add(Section section, std::string_view key, std::string_view value) {
  const size_t first = values_.size();
  if (section == Section::kFeatureLists) {
    for_each_item(value, [&](protozero::pbf_reader& step) {
      values_.push_back(values_of_feature(protobuf::contents_of(step)));
    });
  } else if (value.empty()) {
    return;
  } else {
    values_.push_back(values_of_feature(value));
  }
  entries_.push_back({section, key, first, values_.size() - first});
}

}  // namespace feedline::example
