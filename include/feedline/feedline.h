#pragma once

// The whole C++ API.

#include "feedline/dataset.h"
#include "feedline/dtype.h"
#include "feedline/error.h"
#include "feedline/expr.h"
#include "feedline/iterator.h"
#include "feedline/limits.h"
#include "feedline/options.h"
#include "feedline/replicas.h"
#include "feedline/shape.h"
#include "feedline/stats.h"
#include "feedline/tensor.h"
