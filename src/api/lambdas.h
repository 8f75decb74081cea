#pragma once

#include "expr/trace.h"
#include "feedline/dataset.h"

// C++ lambdas as the engine's user code.
namespace feedline {

// A function that takes elements of spec `inputs`, and only calls `lambda`.
TracedFunction function_calling(Dataset::LambdaMap lambda, const ElementSpec& inputs,
                                ElementSpec outputs);

GeneratorPtr generator_calling(Dataset::GeneratorFactory factory);

}  // namespace feedline
