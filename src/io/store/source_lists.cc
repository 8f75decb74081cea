#include "io/store/source_lists.h"

#include <algorithm>

#include "base/fail.h"
#include "io/store/chunk_file.h"
#include "io/store/folder.h"

namespace feedline::store {
namespace {

constexpr Format kSourcesFormat{"FLSO", "list of sources", kFormatVersion};

bool all_current(const std::vector<SourceStamp>& stamps, const Poll& poll) {
  if (poll) poll();
  return std::ranges::all_of(stamps, &SourceStamp::is_current);
}

}  // namespace

std::string encode_sources(const std::vector<SourceStamp>& stamps) {
  Writer out;
  out.count(stamps.size());
  for (const SourceStamp& stamp : stamps) {
    out.string(stamp.path);
    out.integer(stamp.size);
    out.integer(stamp.modified_ns);
    out.integer(stamp.changed_ns);
  }
  return seal(kSourcesFormat, out.take());
}

std::vector<SourceStamp> decode_sources(std::string_view sealed) {
  Reader in(unseal(kSourcesFormat, sealed));
  std::vector<SourceStamp> stamps;
  for (size_t left = in.length(); left > 0; --left) {
    stamps.push_back({std::string(in.string()), in.integer(), in.integer(), in.integer()});
  }
  in.expect_end();
  return stamps;
}

bool SourceLists::are_current(const Poll& poll) const {
  std::vector<SourceStamp> some;
  for (size_t next = 0; log_->read(next, some); some.clear()) {
    if (!all_current(some, poll)) return false;
  }
  return is_sound_;
}

bool SourceLists::load(int64_t count, const Poll& poll) {
  for (; is_sound_ && lists_ < count; ++lists_) {
    const std::optional<std::string> sealed =
        read_if_there(text("{}/{}{}", folder_, kSourcesPrefix, lists_));
    std::vector<SourceStamp> stamps;
    try {
      stamps = decode_sources(sealed.value_or(""));
    } catch (const Error&) {
      return is_sound_ = false;
    }
    if (!all_current(stamps, poll)) return is_sound_ = false;
    for (const SourceStamp& stamp : stamps) {
      loaded_.insert(stamp.hash());
      log_->add(stamp);
    }
  }
  return is_sound_;
}

void SourceLists::absorb(const std::shared_ptr<const SourceLog>& other) {
  std::vector<SourceStamp> some;
  for (size_t& next = absorbed_[other]; other->read(next, some); some.clear()) {
    for (const SourceStamp& stamp : some) log_->add(stamp);
  }
}

int64_t SourceLists::publish() {
  std::vector<SourceStamp> fresh;
  size_t next = published_;
  while (log_->read(next, fresh)) {
  }
  while (true) {
    std::erase_if(fresh,
                  [this](const SourceStamp& stamp) { return loaded_.contains(stamp.hash()); });
    if (fresh.empty()) break;
    if (store::publish(folder_, text("{}{}", kSourcesPrefix, lists_), {encode_sources(fresh)})) {
      fresh.clear();
      ++lists_;
    } else if (!load(lists_ + 1, {})) {
      ++lists_;
    }
  }
  published_ = next;
  return lists_;
}

}  // namespace feedline::store
