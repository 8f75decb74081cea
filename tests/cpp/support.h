#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "feedline/feedline.h"

namespace feedline::test {

using Calls = Dataset::Calls;

// Sanitized builds are some twenty times slower, so the widest searches are narrower there.
#ifdef FEEDLINE_SANITIZED
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

inline const TensorSpec kInt{DType::kInt64, Shape()};

// Tests compare elements as text: "4:[1,2]" has two components, and "!" is an error. A float, and
// no other number, has a decimal point.
using Texts = std::vector<std::string>;
std::string show(const Element& element);
std::string joined(const Texts& texts);
Texts words(const std::string& line);
Texts from(const Texts& texts, size_t first);

// The next `limit` elements, or as many as are left.
Texts read(Iterator& iterator, size_t limit = SIZE_MAX);
// The next element. Throws at the end.
Element next_of(Iterator& iterator);
Element first_of(const Dataset& dataset);
// Epoch 0.
Texts read(const Dataset& dataset);

// For elements of one int64 scalar.
int64_t number(const Element& element);
Element element_of(int64_t value);
Expr ints(const std::vector<int64_t>& values);

// These call `visit` on each number that passes: the first as a generator of 0 to count - 1.
using Visit = std::function<void(int64_t)>;
Dataset generate(int64_t count, const Visit& visit = [](int64_t) {});
Dataset visiting(const Dataset& numbers, Calls calls, const Visit& visit);

// The same numbers, which must be in [0, 1000), except that a native op fails for `faulty`.
Dataset failing_at(const Dataset& numbers, int64_t faulty);
// The same elements, no longer indexable.
Dataset streamed(const Dataset& dataset);

// Whether `action` throws an Error with that code, whose text has all the `parts`.
testing::AssertionResult fails(const std::function<void()>& action, Code code, const Texts& parts);

// Waits for something that other threads are bound to bring about. False after half a minute.
bool eventually(const std::function<bool()>& condition);

// Writes a file in a folder that goes when the process ends, and returns its path.
std::string write_file(const std::string& name, const std::string& content);
std::string tfrecord_bytes(const Texts& records);

}  // namespace feedline::test
