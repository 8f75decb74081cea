#include "io/store/cache_folder.h"

#include <algorithm>

#include "base/fail.h"
#include "base/host_lock.h"

namespace feedline::store {
namespace {

constexpr Format kLengthFormat{"FLLN", "length of a cache", kFormatVersion};
constexpr Format kResumeFormat{"FLRS", "resume point", kFormatVersion};

// A kill loses about this much work.
constexpr auto kLongestUnwritten = std::chrono::seconds(1);
constexpr auto kTimeBetweenLooks = std::chrono::milliseconds(5);

// Small elements cost more for their handles than for their values.
size_t held_bytes(const Element& element) {
  return memory_size(element) + ((element.size() + 1) * sizeof(Tensor));
}

}  // namespace

CacheFolder::CacheFolder(std::string path, std::unique_ptr<Lease> lease, Settings settings)
    : path_(std::move(path)),
      owner_(hash_bytes(std::string_view(path_).substr(path_.rfind('/') + 1))),
      settings_(std::move(settings)),
      lease_(std::move(lease)),
      sources_(path_),
      length_(settings_.length) {}

CacheFolder::~CacheFolder() {
  if (settings_.is_private && !has_length_file_) remove_now();
}

void CacheFolder::remove_now() {
  mark_outdated();
  const std::lock_guard files(files_mutex_);
  if (std::exchange(lease_, nullptr) == nullptr) return;
  remove_if_unused(path_, [] { return true; });
}

bool CacheFolder::check(const Poll& poll) {
  host_lock::release();
  const std::lock_guard files(files_mutex_);
  if (outdated_ || !lease_->holds() || !sources_.are_current(poll)) {
    mark_outdated();
    return false;
  }
  int64_t chunks = 0;
  for (const std::string& name : names_in(path_)) {
    chunks = std::max(chunks, number_after(kChunkPrefix, name).value_or(-1) + 1);
  }
  adopt_new(chunks, poll);
  return !outdated_;
}

void CacheFolder::catch_up(const Poll& poll) {
  const std::unique_lock files(files_mutex_, std::try_to_lock);
  if (!files || settings_.is_private || Clock::now() < next_look_) return;
  host_lock::release();
  adopt_new(0, poll);
  next_look_ = Clock::now() + kTimeBetweenLooks;
}

// The length is published after the chunks, so it is read before them.
void CacheFolder::adopt_new(int64_t known_chunks, const Poll& poll) {
  const std::optional<Resume> length =
      has_length_file_ ? std::nullopt : read_mark(kLengthName, kLengthFormat, poll);
  while (next_chunk_ < known_chunks || exists(text("{}/{}{}", path_, kChunkPrefix, next_chunk_))) {
    if (poll) poll();
    adopt_chunk(poll);
  }
  if (!length || outdated_) return;
  has_length_file_ = true;
  set_length(length->position);
}

void CacheFolder::adopt_chunk(const Poll& poll) {
  const std::string path = text("{}/{}{}", path_, kChunkPrefix, next_chunk_);
  std::optional<ChunkHead> head;
  try {
    if (!outdated_) head = open_chunk(path, owner_, settings_.spec);
  } catch (const Error& error) {
    if (error.code() != Code::kDataLoss && error.code() != Code::kNotFound) throw;
    if (error.code() == Code::kDataLoss) remove_file(path);
  }
  if (head && !sources_.load(head->source_lists, poll)) mark_outdated();
  ++next_chunk_;
  if (!head || outdated_) return;
  const std::lock_guard lock(mutex_);
  index_.add(path, *std::move(head));
  end_ = std::max(end_, index_.end());
}

CacheFolder::Found CacheFolder::find(int64_t position) {
  const std::lock_guard lock(mutex_);
  if (const Extent* extent = index_.find(position)) return {.extent = *extent};
  const auto waiting = unwritten_.find(position);
  return waiting == unwritten_.end() ? Found() : Found{.unwritten = waiting->second};
}

CacheFolder::Reach CacheFolder::reach() {
  const std::lock_guard lock(mutex_);
  return {length_.value_or(end_), length_.has_value()};
}

bool CacheFolder::is_complete() {
  const std::lock_guard lock(mutex_);
  return is_complete_locked();
}

Element CacheFolder::add(int64_t position, Element element) {
  const std::lock_guard lock(mutex_);
  if (index_.find(position)) return element;
  if (unwritten_.empty()) due_at_ = Clock::now() + kLongestUnwritten;
  const auto [entry, is_new] = unwritten_.try_emplace(position, std::move(element));
  if (is_new) unwritten_bytes_ += held_bytes(entry->second);
  end_ = std::max(end_, position + 1);
  return entry->second;
}

void CacheFolder::set_length(int64_t length) {
  const std::lock_guard lock(mutex_);
  length_ = length;
}

bool CacheFolder::is_due() {
  const std::lock_guard lock(mutex_);
  if (unwritten_.empty()) return false;
  return unwritten_bytes_ >= kChunkBytes || Clock::now() >= due_at_ ||
         (length_ && index_.size() + std::ssize(unwritten_) >= *length_);
}

void CacheFolder::flush(bool waits) {
  host_lock::release();
  std::unique_lock files(files_mutex_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  if (!files) {
    if (!waits && unwritten_bytes_ < 2 * kChunkBytes) return;
    lock.unlock();
    files.lock();
    lock.lock();
    if (!waits && unwritten_bytes_ < kChunkBytes) return;
  }
  if (!lease_) return;
  const Rows rows(unwritten_.begin(), unwritten_.end());
  lock.unlock();
  if (!rows.empty()) {
    publish_rows(rows, publish_sources());
    release_rows(rows);
  }
  if (has_length_file_ || outdated_ || !is_complete()) return;
  publish_mark(kLengthName, kLengthFormat, {reach().end});
  has_length_file_ = true;
  drop_resume();
  sweep_drafts(path_);  // A writer may have been killed after its last chunk.
  if (settings_.on_written) settings_.on_written(true);
}

void CacheFolder::publish_rows(Rows rows, int64_t source_lists) {
  if (!std::exchange(has_written_, true)) {
    sweep_drafts(path_);
    if (settings_.on_written) settings_.on_written(false);
  }
  std::optional<ChunkWriter> writer;
  std::vector<std::string_view> content;
  while (true) {
    adopt_new(0, {});
    std::unique_lock lock(mutex_);
    const size_t taken =
        std::erase_if(rows, [&](const auto& row) { return index_.find(row.first); });
    lock.unlock();
    if (rows.empty()) return;
    if (!writer || taken > 0) {
      writer.emplace(ChunkHead{owner_, source_lists, settings_.spec, {}, {}}, settings_.compress);
      for (const auto& [position, element] : rows) writer->add(position, element);
      content = writer->finish();
      continue;  // That took long enough for another process to publish.
    }
    const std::string name = text("{}{}", kChunkPrefix, next_chunk_);
    if (publish(path_, name, content)) {
      ++next_chunk_;
      lock.lock();
      index_.add(text("{}/{}", path_, name), std::move(writer->head()));
      return;
    }
    adopt_chunk({});
  }
}

void CacheFolder::release_rows(const Rows& rows) {
  const std::lock_guard lock(mutex_);
  for (const auto& [position, element] : rows) {
    if (unwritten_.erase(position) > 0) unwritten_bytes_ -= held_bytes(element);
  }
  due_at_ = Clock::now() + kLongestUnwritten;
}

void CacheFolder::drop_unwritten() {
  const std::lock_guard files(files_mutex_);
  const std::lock_guard lock(mutex_);
  unwritten_.clear();
  unwritten_bytes_ = 0;
}

void CacheFolder::discard(const StoredChunk& chunk) {
  const std::lock_guard lock(mutex_);
  const int64_t before = index_.size();
  index_.remove(chunk);
  if (index_.size() < before) remove_file(chunk.path);
}

int64_t CacheFolder::publish_sources() {
  if (settings_.upstream) {
    for (const auto& log : settings_.upstream()) sources_.absorb(log);
  }
  return sources_.publish();
}

void CacheFolder::publish_mark(std::string_view name, const Format& format, const Resume& mark) {
  Writer out;
  out.word(owner_);
  out.count(publish_sources());
  out.count(mark.position);
  out.string(mark.cursors);
  publish(path_, name, {seal(format, out.take())}, {.replaces = true});
}

std::optional<CacheFolder::Resume> CacheFolder::read_mark(std::string_view name,
                                                          const Format& format, const Poll& poll) {
  const std::optional<std::string> sealed = read_if_there(text("{}/{}", path_, name));
  if (!sealed) return std::nullopt;
  int64_t source_lists = 0;
  Resume mark;
  try {
    Reader in(unseal(format, *sealed));
    if (in.word() != owner_) return std::nullopt;
    source_lists = in.index();
    mark = {in.index(), std::string(in.string())};
  } catch (const Error&) {
    return std::nullopt;  // Running the input again replaces it.
  }
  if (!sources_.load(source_lists, poll)) mark_outdated();
  return outdated_ ? std::nullopt : std::optional(std::move(mark));
}

void CacheFolder::save_resume(const Resume& resume) {
  const std::lock_guard files(files_mutex_);
  if (lease_ && !has_length_file_) publish_mark(kResumeName, kResumeFormat, resume);
}

CacheFolder::Resume CacheFolder::load_resume(const Poll& poll) {
  const std::lock_guard files(files_mutex_);
  return read_mark(kResumeName, kResumeFormat, poll).value_or(Resume());
}

void CacheFolder::drop_resume() { remove_file(text("{}/{}", path_, kResumeName)); }

}  // namespace feedline::store
