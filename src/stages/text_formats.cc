// The formats "lines" and "csv". The attributes of the second are the fields of CsvLayout, with
// `separator` as a byte and `quoting` as a number.

#include "io/text/csv_format.h"
#include "io/text/lines.h"
#include "stages/record_formats.h"

namespace feedline::stages {
namespace {

RecordFormatPtr make_csv_format(const Attrs& attrs) {
  const auto quoting = attrs.get<int64_t>("quoting");
  if (quoting < 0 || quoting > static_cast<int64_t>(Quoting::kRelaxed)) {
    invalid("quoting cannot be {}", quoting);
  }
  const auto text_of = [&](std::string_view name) {
    return attrs.find_as<std::string>(name).value_or("");
  };
  return csv_format({
      .encoding = text_of("encoding"),
      .dialect = {static_cast<char>(attrs.get<int64_t>("separator")),
                  static_cast<Quoting>(quoting)},
      .skip_lines = attrs.find_as<int64_t>("skip_lines").value_or(0),
      .has_header = attrs.flag("has_header"),
      .header = text_of("header"),
      .skips_blanks = attrs.flag("skips_blanks"),
      .comment = text_of("comment"),
      .footer = text_of("footer"),
  });
}

const bool kTextFormatsRegistered =
    register_record_format("lines", [](const Attrs&) { return line_format(); }) &&
    register_record_format("csv", make_csv_format);

}  // namespace
}  // namespace feedline::stages
