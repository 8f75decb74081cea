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
  size_t scheme = start - kSchemeEnd.size();
  while (scheme > 0 && is_scheme_char(text[scheme - 1])) --scheme;
  if (scheme > 0 && text[scheme - 1] == '\'') {  // Between quotes it may have spaces.
    for (size_t end = text.find('\'', start); end < text.size(); end = text.find('\'', end + 1)) {
      if (text.find_first_not_of(",:;.)]", end + 1) == text.find_first_of(" \n", end)) return end;
    }
  }
  size_t end = std::min(text.find_first_of("\t\n\r \"", start), text.size());
  const size_t last = text.substr(0, end).find_last_not_of("',:;.)]");
  if (last != std::string_view::npos && last >= start) end = std::min(end, text.find('\'', last));
  return end;
}

// A password may have a slash, which shows as a "port" that is no number.
size_t end_of_login(std::string_view url) {
  const std::string_view authority = url.substr(0, url.find('/'));
  const size_t end = authority.rfind('@');
  const size_t colon = authority.rfind(':');
  if (end != std::string_view::npos || colon == std::string_view::npos) return end;
  const bool has_port = authority.find_first_not_of("0123456789", colon + 1) == std::string::npos;
  return has_port || authority.starts_with('[') ? end : url.find('@');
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
    const size_t host = end_of_login(url);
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
