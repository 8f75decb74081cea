#include "base/urls.h"

#include <algorithm>

namespace feedline {
namespace {

constexpr std::string_view kSchemeEnd = "://";
constexpr std::string_view kHidden = "***";

bool is_url_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool is_scheme_char(char c) {
  return is_url_letter(c) || (c >= '0' && c <= '9') || c == '+' || c == '.' || c == '-';
}

bool ends_with_web_scheme(std::string_view text) {
  if (!text.empty() && (text.back() | 0x20) == 's') text.remove_suffix(1);
  return text.size() >= 4 &&
         std::ranges::equal(text.substr(text.size() - 4), std::string_view("http"),
                            [](char a, char b) { return (a | 0x20) == b; });
}

// A quote may be part of a URL, so one ends it only where no more of a URL follows.
size_t end_of_url(std::string_view text, size_t start) {
  size_t end = std::min(text.find_first_of("\t\n\r \"", start), text.size());
  const size_t last = text.substr(0, end).find_last_not_of("',:;.)]");
  if (last != std::string_view::npos && last >= start) end = std::min(end, text.find('\'', last));
  return end;
}

}  // namespace

bool is_url(std::string_view path) {
  if (path.empty() || !is_url_letter(path[0])) return false;
  return path.substr(std::ranges::find_if_not(path, is_scheme_char) - path.begin())
      .starts_with(kSchemeEnd);
}

std::string hide_credentials(std::string text) {
  for (size_t at = text.find(kSchemeEnd); at != std::string::npos; at = text.find(kSchemeEnd, at)) {
    const bool is_web = ends_with_web_scheme(std::string_view(text).substr(0, at));
    at += kSchemeEnd.size();
    const std::string url = text.substr(at, end_of_url(text, at) - at);
    const size_t host = url.substr(0, url.find('/')).rfind('@');
    const size_t query = is_web ? url.find('?') : std::string::npos;
    if (query != std::string::npos && host != std::string::npos && query < host) {
      text.replace(at, url.size(), kHidden);  // Either may be the secret.
      continue;
    }
    if (query != std::string::npos) text.replace(at + query + 1, url.size() - query - 1, kHidden);
    if (host != std::string::npos && (is_web || url.find(':') < host)) {
      text.replace(at, host, kHidden);
    }
  }
  return text;
}

}  // namespace feedline
