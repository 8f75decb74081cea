#pragma once

#include <array>
#include <string_view>

#include "io/protobuf.h"

// The messages inside an Example. Call these within protobuf::checked().
namespace feedline::example {

// The members of a Feature, in the order of their field numbers.
inline constexpr std::array kListDTypes = {DType::kString, DType::kFloat32, DType::kInt64};

// Most of these messages are just field 1, repeated. As TensorFlow does, this takes any other
// field for damage.
template <class Visit>
void for_each_item(std::string_view message, const Visit& visit) {
  for (protozero::pbf_reader item = protobuf::fields_of(message); item.next();) {
    if (item.tag() != 1) protobuf::refuse_field(item);
    visit(item);
  }
}

// Calls `visit(key, value)` for each entry of Features or FeatureLists.
template <class Visit>
void for_each_entry(std::string_view map, const Visit& visit) {
  for_each_item(map, [&](protozero::pbf_reader& item) {
    std::string_view key;
    std::string_view value;
    for (protozero::pbf_reader field = protobuf::fields_of(protobuf::contents_of(item));
         field.next();) {
      if (field.tag() > 2) protobuf::refuse_field(field);
      std::string_view& part = field.tag() == 1 ? key : value;
      part = protobuf::contents_of(field);
    }
    visit(key, value);
  });
}

}  // namespace feedline::example
