#include "io/store/chunk_index.h"

#include <algorithm>

#include "base/fail.h"
#include "base/host_lock.h"
#include "io/source_log.h"

namespace feedline::store {
namespace {

// A block of this size is mostly one row, which is seldom wanted twice.
constexpr size_t kLargestSharedBlock = size_t{256} << 10;

std::unique_ptr<File> open_unlogged(const std::string& path) {
  const SourceLog::Scope unlogged(nullptr);
  return open_file(path);
}

bool holds(const Span& span, int64_t number) { return number >= span.first && number < span.end(); }

}  // namespace

ChunkHead open_chunk(const std::string& path, uint64_t owner, const ElementSpec& spec) {
  const std::unique_ptr<File> file = open_unlogged(path);
  return in_context(text("'{}'", path), [&] {
    ChunkHead head = read_chunk_head(*file);
    if (head.owner != owner || head.spec != spec) damaged("the chunk is another dataset's");
    return head;
  });
}

void ChunkIndex::add(std::string path, ChunkHead head) {
  const auto chunk = std::make_shared<const StoredChunk>(
      StoredChunk{std::move(path), std::move(head.blocks), ++chunks_, blocks_ + 1});
  blocks_ += chunk->blocks.size();
  for (int64_t row = 0; const Span& span : head.spans) {
    split_at(span.first);
    split_at(span.end());
    auto old = extents_.lower_bound(span.first);
    for (; old != extents_.end() && old->first < span.end(); old = extents_.erase(old)) {
      size_ -= old->second.positions.count;
    }
    extents_.emplace_hint(old, span.first, Extent{span, chunk, row});
    size_ += span.count;
    row += span.count;
  }
}

void ChunkIndex::split_at(int64_t position) {
  const Extent* found = find(position);
  if (!found || found->positions.first == position) return;
  Extent& head = extents_[found->positions.first];
  const int64_t kept = position - head.positions.first;
  extents_[position] = {{position, head.positions.count - kept}, head.chunk, head.row + kept};
  head.positions.count = kept;
}

void ChunkIndex::remove(const StoredChunk& chunk) {
  std::erase_if(extents_, [&](const auto& entry) {
    const bool goes = entry.second.chunk.get() == &chunk;
    if (goes) size_ -= entry.second.positions.count;
    return goes;
  });
}

const Extent* ChunkIndex::find(int64_t position) const {
  const auto after = extents_.upper_bound(position);
  if (after == extents_.begin()) return nullptr;
  const Extent& extent = std::prev(after)->second;
  return holds(extent.positions, position) ? &extent : nullptr;
}

Ref<Block> BlockCache::get(const std::shared_ptr<const StoredChunk>& chunk, size_t block) {
  {
    const std::lock_guard lock(mutex_);
    kept_.resize(kPlaces);
    const Kept& kept = kept_[(chunk->first_block + block) % kPlaces];
    if (kept.chunk == chunk && kept.index == block) return kept.block;
  }
  host_lock::release();
  Ref<Block> read = make_ref<Block>();
  read->load(*file_of(chunk), chunk->blocks[block]);
  keep({chunk, block, read});
  return read;
}

std::shared_ptr<const File> BlockCache::file_of(const std::shared_ptr<const StoredChunk>& chunk) {
  OpenFile& place = files_[chunk->serial % kOpenFiles];
  std::unique_lock lock(mutex_);
  if (place.chunk == chunk) return place.file;
  lock.unlock();
  OpenFile opened{chunk, open_unlogged(chunk->path)};
  std::shared_ptr<const File> file = opened.file;
  lock.lock();
  std::swap(place, opened);
  lock.unlock();
  return file;
}

// Blocks are mostly first read in order, so going round the places frees the oldest.
void BlockCache::keep(Kept kept) {
  const std::lock_guard lock(mutex_);
  kept_.resize(kPlaces);
  const auto evict = [this](Kept& old) {
    if (old.block) bytes_ -= old.block->memory_size();
    old = {};
  };
  Kept& place = kept_[(kept.chunk->first_block + kept.index) % kPlaces];
  evict(place);
  bytes_ += kept.block->memory_size();
  while (bytes_ > kMostBytes) evict(kept_[next_evicted_++ % kPlaces]);
  place = std::move(kept);
}

void BlockCache::clear() {
  const std::lock_guard lock(mutex_);
  files_ = {};
  kept_.clear();
  bytes_ = 0;
}

bool RowReader::read_on(int64_t position, std::span<Slot> out) {
  for (Place& place : places_) {
    if (!holds(place.extent.positions, position)) continue;
    read_at(place, position, out);
    return true;
  }
  return false;
}

void RowReader::read(const Extent& extent, int64_t position, std::span<Slot> out) {
  // Another extent of the latest chunk may well be in the same block.
  const bool is_same_chunk = latest_ && latest_->extent.chunk == extent.chunk;
  Place& place = places_[is_same_chunk ? latest_ - places_.data() : replaced_++ % places_.size()];
  if (!is_same_chunk) {
    place.file = {};
    latest_ = nullptr;
  }
  place.extent = extent;
  read_at(place, position, out);
}

void RowReader::read_at(Place& place, int64_t position, std::span<Slot> out) {
  Extent& extent = place.extent;
  const int64_t row = extent.row + (position - extent.positions.first);
  try {
    if (std::exchange(latest_, &place) != &place || !holds(block_rows_, row)) {
      load_block(place, row);
    }
    block_->read(row - block_rows_.first, spec_, out);
  } catch (Error& error) {
    extent.positions = {};
    if (std::string_view(error.what()).find(extent.chunk->path) == std::string_view::npos) {
      error.prefix(text("'{}'", extent.chunk->path));
    }
    throw;
  }
}

void RowReader::load_block(Place& place, int64_t row) {
  const std::vector<BlockEntry>& entries = place.extent.chunk->blocks;
  const auto entry = std::ranges::partition_point(
      entries, [row](const BlockEntry& each) { return each.rows.end() <= row; });
  block_rows_ = {};
  const Clock::time_point start = Clock::now();
  if (entry->rows.count > 1 && entry->raw_size <= kLargestSharedBlock) {
    block_ = {};  // Its memory can serve the next.
    block_ = blocks_.get(place.extent.chunk, entry - entries.begin());
  } else {
    host_lock::release();
    if (!place.file) place.file = blocks_.file_of(place.extent.chunk);
    if (!block_ || !block_->is_unique()) block_ = make_ref<Block>();
    block_->load(*place.file, *entry);
  }
  block_rows_ = entry->rows;
  time_ += Clock::now() - start;
}

void RowReader::rest() {
  places_ = {};
  latest_ = nullptr;
  block_ = {};
}

}  // namespace feedline::store
