#include "stages/records.h"

#include "io/remote/aliases.h"
#include "plan/held.h"
#include "stages/barrier.h"
#include "stages/record_form.h"

namespace feedline::stages {
namespace {

// Where reading goes on.
struct FilePlace {
  Shard shard;
  Ref<SourceFile> file{};  // Null until the file is first opened.
  RecordPosition position{};
};

// Reads the next block of records of a file.
class ReadBlock final : public Job {
 public:
  // `reader` is that of the block before, or null.
  ReadBlock(const RecordForm& form, const FilePlace& place, std::unique_ptr<RecordFile> open_reader)
      : Job(Lane::kIo, form.node()),
        start(place),
        file(place.file),
        reader(std::move(open_reader)),
        form_(form) {}

  // Where a reader would find record `index`, or whatever follows the last.
  FilePlace place_of(size_t index) const {
    return index == 0 ? start : FilePlace{start.shard, file, ends[index - 1]};
  }
  FilePlace end() const {
    return reader ? FilePlace{start.shard, file, reader->position()} : place_of(ends.size());
  }

  const FilePlace start;
  Ref<SourceFile> file;
  std::unique_ptr<RecordFile> reader;
  Recipes records;
  std::vector<RecordPosition> ends;
  size_t bytes = 0;
  bool is_last = false;

 private:
  static constexpr size_t kBlockBytes = size_t{256} << 10;

  void run(Workspace& /*workspace*/) override {
    if (!is_wanted()) return;
    const Counters::Busy busy(node().counters());
    const Clock::time_point began = Clock::now();
    try {
      if (!reader) open();
      read();
      reader->trim();
    } catch (const Cancelled&) {
      reader.reset();
    } catch (...) {
      add_fault({});
      is_last = true;
    }
    if (is_last) reader.reset();
    node().counters().nanos.add(Clock::now() - began);
    node().counters().bytes.add(static_cast<int64_t>(bytes));
  }

  void open() {
    if (!file) file = SourceFile::look_at(start.shard.path, form_.reading());
    reader = file->open(kBlockBytes, node().runtime().stop_token());
    if (start.file) reader->move_to(start.position);
  }

  void read() {
    const Shard& shard = start.shard;
    const uint64_t first = reader->position().offset;
    while (!is_last && records.size() < Cursor::kMaxPull &&
           reader->position().offset - first < kBlockBytes) {
      const RecordPosition position = reader->position();
      is_last = shard.count >= 0 && position.number - shard.first >= shard.count;
      if (is_last) return;
      try {
        const std::optional<Piece> piece = reader->next();
        is_last = !piece;
        if (is_last && shard.count >= 0) refuse_short_file(shard, position.number);
        if (is_last || !piece->is_record || position.number < shard.first) continue;
        records.push_back(form_.make(file, position, piece->record));
        ends.push_back(reader->position());
        bytes += piece->record.size();
      } catch (const Error&) {
        is_last = is_last || reader->is_broken();
        if (is_last || position.number >= shard.first) add_fault(reader->position());
      }
    }
  }

  void add_fault(RecordPosition after) {
    records.push_back(hold({{}, capture_error(node().label())}));
    ends.push_back(after);
  }

  const RecordForm& form_;
};

// One block is passed on while the next is read, if the budget has room.
class RecordsCursor final : public Cursor {
 public:
  RecordsCursor(const RecordForm& form, const Context& context)
      : form_(form), paths_(open_forced(form.node(), context)) {}
  RecordsCursor(const RecordsCursor&) = delete;
  RecordsCursor& operator=(const RecordsCursor&) = delete;
  ~RecordsCursor() override {
    if (next_) next_->abandon();
  }

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (!current_ && !next_) return start_file(out);
    if (!current_) {
      submit();
      if (!next_->is_done()) return Flow::kWait;
      current_ = std::move(next_);
      taken_ = 0;
      next_claim_.reset();
      current_claim_ = runtime().claim(current_->bytes);
      form_.block_bytes() = std::max(current_->bytes, form_.block_bytes().value_or(0) / 2);
      if (!current_->is_last) {
        const FilePlace end = current_->end();
        plan_read(end, std::move(current_->reader));
        if (runtime().has_room_for(expected_bytes())) submit();
      }
    }
    Recipes& block = current_->records;
    const auto taken = std::span(block).subspan(taken_, std::min(limit, block.size() - taken_));
    out.insert(out.end(), std::move_iterator(taken.begin()), std::move_iterator(taken.end()));
    taken_ += taken.size();
    if (!taken.empty()) {
      runtime().count_loaded(current_->bytes / block.size() * taken.size());
    }
    if (taken_ == block.size()) {
      current_.reset();
      current_claim_.reset();
    }
    return Flow::kMore;
  }

  Flow start_file(Recipes& out) {
    Recipes pulled;
    const Flow flow = paths_->pull(pulled, 1);
    if (pulled.empty()) return flow;
    const Outcome& outcome = Held::of(pulled[0]).outcome();
    if (outcome.error) {
      out.push_back(hold(outcome));
    } else {
      plan_read({Shard::of(outcome.values)}, nullptr);
    }
    return Flow::kMore;
  }

  void plan_read(const FilePlace& place, std::unique_ptr<RecordFile> reader) {
    next_ = std::make_shared<ReadBlock>(form_, place, std::move(reader));
    submitted_ = false;
  }

  void submit() {
    if (std::exchange(submitted_, true)) return;
    next_claim_ = runtime().claim(expected_bytes());
    runtime().executor().submit(next_);
  }

  size_t expected_bytes() const { return form_.block_bytes().value_or(size_t{4} << 20); }
  Runtime& runtime() const { return form_.node().runtime(); }

  void save_state(RecipeWriter& out) const override {
    paths_->save(out);
    out.flag(current_ || next_);
    if (!current_ && !next_) return;
    const FilePlace place = current_ ? current_->place_of(taken_) : next_->start;
    out.integer(place.shard.first);
    out.integer(place.shard.count);
    out.flag(static_cast<bool>(place.file));
    if (!place.file) {
      out.string(remote::alias_of(place.shard.path));
      return;
    }
    place.file->write(out);
    out.count(place.position.number);
    out.count(place.position.offset);
  }

  void restore_state(RecipeReader& in) override {
    paths_->restore(in);
    if (!in.flag()) return;
    FilePlace place{{.path = "", .first = in.integer(), .count = in.integer()}};
    if (place.shard.first < 0) damaged("a shard starts before its file");
    if (in.flag()) {
      place.file = SourceFile::read(in, form_.reading());
      place.shard.path = place.file->path();
      place.position = {in.index(), in.count()};
    } else {
      place.shard.path = remote::path_of_alias(in.string());
    }
    plan_read(place, nullptr);
  }

  const RecordForm& form_;
  CursorPtr paths_;
  std::shared_ptr<ReadBlock> current_;
  size_t taken_ = 0;
  std::shared_ptr<ReadBlock> next_;
  bool submitted_ = false;
  std::shared_ptr<const void> current_claim_;
  std::shared_ptr<const void> next_claim_;
};

class RecordsStage final : public Stage, public ReadsShards {
 public:
  RecordsStage(StagePtr paths, const NamedFormat& format)
      : Stage(format.name(), Role::kSource, {std::move(paths)}), format_(format) {
    const TensorSpec string{DType::kString, Shape()};
    const TensorSpec number{DType::kInt64, Shape()};
    if (spec_ != ElementSpec{string} && spec_ != ElementSpec{string, number, number}) {
      fail(Code::kWrongType, "file names must be string scalars, got {}", describe(spec_));
    }
    spec_ = {string};
    cardinality_ = kUnknownCardinality;
    traits_.settle();
    traits_.has_files = true;
  }

  uint64_t content_hash() const override { return format_.hash(); }
  std::optional<ShardList> shard_list() const override { return ShardList{inputs()[0], format_}; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<RecordsCursor>(node.state<RecordForm>(format_.reading()), context);
  }
  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    return node.state<RecordForm>(format_.reading()).read(in);
  }
  void write(PlanWriter& out) const override { format_.write(out); }

 private:
  NamedFormat format_;
};

}  // namespace

Shard Shard::of(const Element& element) {
  Shard shard{std::string(element[0].data<Bytes>()->view())};
  if (element.size() > 1) {
    shard.first = std::max<int64_t>(integer_at(element[1]), 0);
    shard.count = integer_at(element[2]);
  }
  return shard;
}

void refuse_short_file(const Shard& shard, int64_t size) {
  fail(Code::kDataLoss, "'{}' holds {} records, too few for {} from number {} on", shard.path, size,
       shard.count, shard.first);
}

StagePtr records(StagePtr paths, const NamedFormat& format) {
  return make_stage<RecordsStage>(format.name(), std::move(paths), format);
}

}  // namespace feedline::stages
