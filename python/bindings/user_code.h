#pragma once

#include <string>

#include "bindings/nesting.h"
#include "expr/user_code.h"

// Python callables as the engine's user code. The engine refers to them weakly, and the Python
// dataset keeps them alive: the garbage collector cannot see through C++, so a strong reference
// would leak every dataset whose function refers back to it.
namespace feedline::python {

struct Signature {
  Nesting arguments;  // A tuple.
  bool as_numpy;
  Nesting results;
  ElementSpec spec;    // Of the results.
  SharedObject given;  // The arguments that Python made it from.
};

CallbackPtr make_callback(nb::handle function, std::string description, Signature signature);

// The arguments of make_callback(), with the signature's own in a tuple. Needs the GIL.
nb::tuple take_apart(const UserCode& callback);

// `source(key, arguments)` gives an object that `source` keeps alive, with an attribute `iterator`
// and a method `close(exhausted)`.
GeneratorPtr make_generator(nb::handle source, std::string description, Signature signature);

}  // namespace feedline::python
