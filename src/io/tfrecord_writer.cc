#include "io/tfrecord_writer.h"

#include "base/fail.h"
#include "base/limits.h"
#include "io/tfrecord.h"

namespace feedline {

TFRecordWriter::TFRecordWriter(const std::string& path, Compression compression)
    : path_(path), file_(std::make_unique<OutputFile>(path)) {
  if (compression == Compression::kNone) return;
  deflater_.emplace(compression, [this](std::string_view bytes) { file_->write(bytes); });
}

void TFRecordWriter::write(std::string_view record) {
  constexpr size_t kMostPending = size_t{256} << 10;
  require_within(Limit::kRecordBytes, record.size(), "the record");
  const auto lock = lock_open();
  append_tfrecord(pending_, record);
  if (pending_.size() > kMostPending) drain(Deflater::Then::kMore);
}

void TFRecordWriter::flush() {
  const auto lock = lock_open();
  drain(Deflater::Then::kFlush);
}

void TFRecordWriter::close() {
  if (const auto lock = lock_if_open()) drain(Deflater::Then::kFinish);
}

std::unique_lock<std::mutex> TFRecordWriter::lock_if_open() {
  if (generation_ != fork_generation()) return {};
  std::unique_lock lock(mutex_);
  if (!file_) lock.unlock();
  return lock;
}

std::unique_lock<std::mutex> TFRecordWriter::lock_open() {
  std::unique_lock<std::mutex> lock = lock_if_open();
  if (!lock) {
    fail(Code::kFailedPrecondition, "the writer of '{}' {}", path_,
         generation_ == fork_generation() ? "is closed" : "belongs to the process before the fork");
  }
  return lock;
}

void TFRecordWriter::drain(Deflater::Then then) {
  try {
    if (deflater_) {
      deflater_->write(pending_, then);
    } else {
      file_->write(pending_);
    }
    pending_.clear();
    if (then != Deflater::Then::kFinish) return;
    file_->close();
  } catch (...) {
    file_.reset();
    throw;
  }
  file_.reset();
}

}  // namespace feedline
