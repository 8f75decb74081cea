#include "plan/error_wire.h"

#include <algorithm>

namespace feedline {

void write_error(const std::exception_ptr& error, Writer& out) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& stored) {
    const size_t prefix = stored.stage().empty() ? 0 : stored.stage().size() + 2;
    const std::string_view whole = stored.what();  // It ends early if the stage has a zero byte.
    out.count(static_cast<uint64_t>(stored.code()));
    out.string(stored.stage());
    out.string(whole.substr(std::min(prefix, whole.size())));
  }
}

Error read_error(Reader& in) {
  const auto code = static_cast<Code>(in.index(static_cast<int>(Code::kUnimplemented) + 1));
  const std::string_view stage = in.string();
  Error error(code, std::string(in.string()));
  if (!stage.empty()) error.locate(stage);
  return error;
}

}  // namespace feedline
