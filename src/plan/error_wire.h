#pragma once

#include <exception>

#include "base/wire.h"
#include "feedline/error.h"

namespace feedline {

// The code, stage and text of an Error that has its stage.
void write_error(const std::exception_ptr& error, Writer& out);
Error read_error(Reader& in);

}  // namespace feedline
