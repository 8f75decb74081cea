#include "io/remote/aliases.h"

#include <mutex>
#include <span>
#include <unordered_map>

#include "base/fail.h"
#include "base/fork.h"
#include "base/urls.h"
#include "base/wire.h"

namespace feedline::remote {
namespace {

constexpr std::string_view kAliasMark = " with credentials ";

struct KnownAliases {
  ForkSafeMutex mutex;
  std::unordered_map<std::string, std::string> urls;
};

KnownAliases& known_aliases() {
  static KnownAliases& known = *new KnownAliases;  // Threads may outlive static objects.
  return known;
}

}  // namespace

std::string alias_of(const std::string& path) {
  if (!is_url(path)) return path;
  std::string shown = hide_credentials(text("'{}'", path));
  shown = shown.substr(1, shown.size() - 2);
  if (shown == path) return path;
  std::string alias = text("{}{}{:016x}", shown, kAliasMark, hash_bytes(path));
  const std::lock_guard lock(known_aliases().mutex);
  known_aliases().urls.try_emplace(alias, path);
  return alias;
}

std::optional<std::string> find_aliased(std::string_view alias) {
  if (!is_url(alias) || alias.find(kAliasMark) == std::string_view::npos) return std::string(alias);
  const std::lock_guard lock(known_aliases().mutex);
  const auto found = known_aliases().urls.find(std::string(alias));
  return found == known_aliases().urls.end() ? std::nullopt : std::optional(found->second);
}

std::string path_of_alias(std::string_view alias) {
  if (std::optional<std::string> path = find_aliased(alias)) return *std::move(path);
  fail(Code::kFailedPrecondition,
       "the state does not hold the credentials in '{}', and no list of files in this process has "
       "that URL; list it, or move the credentials to the store's settings",
       alias.substr(0, alias.find(kAliasMark)));
}

void meet_urls(const Tensor& values) {
  if (values.dtype() != DType::kString || values.size() == 0) return;
  if (!is_url(values.data<Bytes>()->view())) return;
  for (const Bytes& value : std::span(values.data<Bytes>(), values.size())) {
    if (value.view().find_first_of("@?") != std::string_view::npos)
      alias_of(std::string(value.view()));
  }
}

}  // namespace feedline::remote
