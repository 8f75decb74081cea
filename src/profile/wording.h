#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Numbers and users' text, as a person reads them.
namespace feedline::wording {

// One line of UTF-8 with no credentials, cut after about `limit` bytes. Bytes that are not UTF-8,
// and characters that would control a terminal or the direction of the text, are escaped.
std::string shown(std::string_view given, size_t limit = 120);

std::string duration(double seconds);  // "1.25 ms"
std::string size(double bytes);        // "12.3 MiB"
std::string percent(double share);     // "42%", "0.3%"
std::string number(int64_t count);     // "12,345"
// "1 thread", "2 threads".
std::string counted(int64_t count, std::string_view noun);

}  // namespace feedline::wording
