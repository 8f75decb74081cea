#pragma once

#include <bit>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "base/fail.h"

// What the readers of protocol buffers share, on top of protozero.
namespace feedline::protobuf {

static_assert(std::endian::native == std::endian::little, "fixed-width values are copied as is");

using Wire = protozero::pbf_wire_type;

inline protozero::pbf_reader fields_of(std::string_view message) {
  return {message.data(), message.size()};
}

[[noreturn]] inline void refuse_field(const protozero::pbf_reader& field) {
  invalid("it has an unexpected field {} of wire type {}", field.tag(),
          static_cast<int>(field.wire_type()));
}

// The contents of the current field. Throws unless it is length-delimited.
inline std::string_view contents_of(protozero::pbf_reader& field) {
  if (!field.has_wire_type(Wire::length_delimited)) refuse_field(field);
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

// Calls `body`, and turns what protozero throws into an Error.
template <class Body>
decltype(auto) checked(const Body& body) {
  try {
    return body();
  } catch (const protozero::end_of_buffer_exception&) {
    invalid("a field runs past the end of its message");
  } catch (const protozero::varint_too_long_exception&) {
    invalid("a number takes more than ten bytes");
  } catch (const protozero::exception&) {
    invalid("a field has an invalid tag or length");
  }
}

// Calls `visit(number, contents)` for each length-delimited field, and skips the others.
template <class Visit>
void for_each_part(std::string_view message, const Visit& visit) {
  for (protozero::pbf_reader field = fields_of(message); field.next();) {
    if (const uint32_t number = field.tag(); field.has_wire_type(Wire::length_delimited)) {
      visit(number, contents_of(field));
    } else {
      field.skip();
    }
  }
}

}  // namespace feedline::protobuf
