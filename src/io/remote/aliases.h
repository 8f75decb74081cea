#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "feedline/tensor.h"

// A URL that holds credentials is stored under an alias that does not. A process can turn back the
// aliases of the URLs that it has met. Thread-safe.
namespace feedline::remote {

// Any other path is its own alias.
std::string alias_of(const std::string& path);

std::optional<std::string> find_aliased(std::string_view alias);
// Throws if it is not known.
std::string path_of_alias(std::string_view alias);

// Meets the URLs in a tensor whose first value is one.
void meet_urls(const Tensor& values);

}  // namespace feedline::remote
