#pragma once

#include <string>
#include <string_view>

namespace feedline {

// Whether it starts with a scheme and "://".
bool is_url(std::string_view path);

// Puts "***" for the credentials of every URL in the text: a password with its user, and with http
// or https also a lone user and the query, since tokens and signatures go there.
std::string hide_credentials(std::string text);

}  // namespace feedline
