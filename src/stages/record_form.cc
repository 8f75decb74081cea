#include "stages/record_form.h"

#include "base/fail.h"

namespace feedline::stages {
namespace {

// A record's place, and its bytes, which share its allocation unless they are large.
class StoredRecord final : public Payload, public FromFile {
 public:
  static Ref<StoredRecord> with_bytes(Ref<SourceFile> file, RecordPosition position,
                                      std::string_view bytes) {
    // malloc would keep freed blocks of this size apart for each reading thread.
    constexpr size_t kSmallestApart = size_t{32} << 10;
    if (bytes.size() >= kSmallestApart) {
      auto record = make_ref<StoredRecord>(std::move(file), position, nullptr);
      record->pooled_ = Bytes(bytes);
      record->bytes = record->pooled_.view();
      return record;
    }
    void* memory = operator new(sizeof(StoredRecord) + bytes.size());
    auto* record = ::new (memory) StoredRecord(std::move(file), position, nullptr);
    char* start = static_cast<char*>(memory) + sizeof(StoredRecord);
    record->bytes = {start, bytes.copy(start, bytes.size())};
    return Ref<StoredRecord>(record);
  }

  // `token` is Runtime::restore_token(), if a cursor may pass the recipe on as it is.
  StoredRecord(Ref<SourceFile> source, RecordPosition start, std::shared_ptr<const void> token)
      : file(std::move(source)), position(start), token_(std::move(token)) {}

  static StoredRecord& of(const Recipe& recipe) {
    return static_cast<StoredRecord&>(*recipe.payload);
  }

  std::string place() const override { return file->describe(position); }
  bool has_bytes() const { return bytes.data() != nullptr; }

  // A short record, such as a line, costs less to keep than to replace.
  Ref<Payload> without_values() override {
    constexpr size_t kLongestKept = 256;
    if (has_bytes() && bytes.size() <= kLongestKept) return share(*this);
    return make_ref<StoredRecord>(file, position, nullptr);
  }

  const Ref<SourceFile> file;
  const RecordPosition position;
  std::string_view bytes;

 private:
  void dispose() noexcept override {
    const size_t size = sizeof(StoredRecord) + bytes.size() - pooled_.view().size();
    void* memory = this;
    this->~StoredRecord();
    operator delete(memory, size);
  }

  Bytes pooled_;
  std::shared_ptr<const void> token_;
};

class RecordEvaluator final : public Evaluator {
 public:
  explicit RecordEvaluator(const Node& node) : node_(node) {}

  void compute(const Recipe& recipe, std::span<Slot> out) override {
    StoredRecord& record = StoredRecord::of(recipe);
    *out[0].allocate(DType::kString, Shape()).mutable_data<Bytes>() =
        record.has_bytes() ? Bytes(record.bytes, share(record)) : fetch(record);
  }

  // After a shuffle the bytes are cold.
  void prefetch(const Recipe& recipe) override {
    constexpr size_t kLine = 64;
    constexpr size_t kLines = 12;
    const auto* start = reinterpret_cast<const char*>(recipe.payload.get());
    for (size_t i = 0; i < kLines; ++i) __builtin_prefetch(start + (i * kLine));
  }

 private:
  Bytes fetch(const StoredRecord& record) const {
    const Counters::Busy busy(node_.counters());
    try {
      return record.file->fetch(record.position, node_.runtime().stop_token());
    } catch (...) {
      std::rethrow_exception(capture_error(node_.label()));
    }
  }

  const Node& node_;
};

}  // namespace

Bytes located_record(const Ref<SourceFile>& file, RecordPosition position, std::string_view bytes) {
  Ref<StoredRecord> record = StoredRecord::with_bytes(file, position, bytes);
  const std::string_view copy = record->bytes;
  return {copy, std::move(record)};
}

Recipe RecordForm::make(const Ref<SourceFile>& file, RecordPosition position,
                        std::string_view bytes) const {
  return {this, position.number, 0, StoredRecord::with_bytes(file, position, bytes)};
}

std::unique_ptr<Evaluator> RecordForm::evaluator(Workspace& /*workspace*/) const {
  return std::make_unique<RecordEvaluator>(node());
}

void RecordForm::write(const Recipe& recipe, RecipeWriter& out) const {
  const StoredRecord& record = StoredRecord::of(recipe);
  NodeForm::write(recipe, out);
  const bool sends_bytes = out.sends_values() && record.has_bytes();
  out.count((record.position.offset << 1) | (sends_bytes ? 1 : 0));
  record.file->write(out);
  if (sends_bytes) out.string(record.bytes);
}

Recipe RecordForm::read(RecipeReader& in) const {
  const int64_t number = in.index();
  const uint64_t tagged = in.count();
  const RecordPosition position{number, tagged >> 1};
  const Ref<SourceFile> file = SourceFile::read(in, reading_);
  if ((tagged & 1) != 0) return make(file, position, in.string());
  file->expect(position);
  return {this, number, 0, make_ref<StoredRecord>(file, position, in.restore_token())};
}

std::string RecordForm::origin(const Recipe& recipe) const {
  return StoredRecord::of(recipe).place();
}

}  // namespace feedline::stages
