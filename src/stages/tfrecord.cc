#include "io/tfrecord.h"

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "stages/barrier.h"
#include "stages/node_form.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;

// A file as it was first seen. A state keeps only the size, which survives a copy.
class SourceFile final : public Payload {
 public:
  SourceFile(std::string name, uint64_t bytes, std::optional<int64_t> modified)
      : path(std::move(name)), size(bytes), modified_ns(modified) {}

  TFRecordReader open(RecordPosition position, size_t block_size) const {
    TFRecordReader reader(path, position, block_size);
    const FileVersion now = reader.version();
    if (now.size != size || now.modified_ns != modified_ns.value_or(now.modified_ns)) {
      fail(Code::kDataLoss, "'{}' changed after reading began; record {} at offset {} is next",
           path, position.record, position.offset);
    }
    return reader;
  }

  void write(RecipeWriter& out) const {
    if (!out.begin_shared(*this)) return;
    out.string(path);
    out.count(size);
  }
  static Ref<SourceFile> read(RecipeReader& in) {
    return in.shared<SourceFile>([&] {
      const std::string name(in.string());
      return make_ref<SourceFile>(name, in.count(), std::nullopt);
    });
  }

  const std::string path;
  const uint64_t size;
  const std::optional<int64_t> modified_ns;
};

// Only origins have this form. No map is ever owed to one, so its `draw` holds the offset.
class RecordForm final : public NodeForm {
 public:
  using NodeForm::NodeForm;

  Recipe make(Ref<SourceFile> file, RecordPosition position) const {
    return {this, position.record, position.offset, std::move(file)};
  }

  void compute(Workspace& /*workspace*/, const Recipe& recipe, std::span<Slot> out) const override {
    try {
      TFRecordReader reader = file_of(recipe).open({recipe.position, recipe.draw}, 0);
      out[0].assign(Tensor::scalar(Bytes(reader.next())));
    } catch (Error& error) {
      error.locate(node().label());
      throw;
    }
  }
  void write(const Recipe& recipe, RecipeWriter& out) const override {
    NodeForm::write(recipe, out);
    out.count(recipe.draw);
    file_of(recipe).write(out);
  }
  std::string origin(const Recipe& recipe) const override {
    return text("record {} of '{}'", recipe.position, file_of(recipe).path);
  }

 private:
  static const SourceFile& file_of(const Recipe& recipe) {
    return static_cast<const SourceFile&>(*recipe.payload);
  }
};

// Reads one block of records. The file is open only meanwhile, so an idle run holds none.
// After a fault, the rest of the file cannot be framed: the error is its last element.
class ReadBlock final : public Job {
 public:
  ReadBlock(const RecordForm& form, std::string name, Ref<SourceFile> known, RecordPosition start)
      : Job(Lane::kIo, form.node()),
        path(std::move(name)),
        file(std::move(known)),
        positions{start},
        form_(form) {}

  const std::string path;
  Ref<SourceFile> file;  // Null until the file is first opened.
  Recipes records;
  std::vector<RecordPosition> positions;  // Of each record, and of the one after.
  bool is_last = false;

 private:
  void run(Workspace& /*workspace*/) override {
    if (!is_wanted()) return;
    const Counters::Busy busy(node().counters());
    const Clock::time_point start = Clock::now();
    try {
      read();
    } catch (...) {
      records.push_back(hold({{}, capture_error(node().label())}));
      positions.push_back(positions.back());
      is_last = true;
    }
    node().counters().nanos.add(Clock::now() - start);
    node().counters().bytes.add(
        static_cast<int64_t>(positions.back().offset - positions[0].offset));
  }

  void read() {
    TFRecordReader reader =
        file ? file->open(positions[0], kBlockBytes) : TFRecordReader(path, {}, kBlockBytes);
    const FileVersion version = reader.version();
    if (!file || !file->modified_ns) {
      file = make_ref<SourceFile>(path, version.size, version.modified_ns);
    }
    while (!reader.at_end() && (records.empty() || reader.has_buffered_record())) {
      Outcome outcome;
      outcome.values.push_back(Tensor::scalar(Bytes(reader.next())));
      records.push_back(
          held_recipe(make_ref<Held>(std::move(outcome), form_.make(file, positions.back()))));
      positions.push_back(reader.position());
    }
    is_last = reader.at_end();
  }

  const RecordForm& form_;
};

class TFRecordCursor final : public Cursor {
 public:
  TFRecordCursor(Node& node, const Context& context)
      : form_(node.state<RecordForm>()), paths_(open_forced(node, context)) {}

 private:
  Flow advance(Recipes& out, size_t limit) override {
    if (!current_ && !next_) return start_file(out);
    if (!current_) {
      submit();
      if (!next_->is_done()) return Flow::kWait;
      current_ = std::move(next_);
      taken_ = 0;
      if (!current_->is_last) {
        plan_read(current_->path, current_->file, current_->positions.back());
        submit();
      }
    }
    const uint64_t first = current_->positions[taken_].offset;
    for (; limit > 0 && taken_ < current_->records.size(); --limit) {
      out.push_back(std::move(current_->records[taken_++]));
    }
    form_.node().runtime().count_loaded(current_->positions[taken_].offset - first);
    if (taken_ == current_->records.size()) current_.reset();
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
      plan_read(std::string(outcome.values[0].data<Bytes>()->view()), {}, {});
    }
    return Flow::kMore;
  }

  void plan_read(std::string path, const Ref<SourceFile>& file, RecordPosition start) {
    next_start_ = start;
    next_file_ = file;
    next_ = std::make_shared<ReadBlock>(form_, std::move(path), file, start);
    submitted_ = false;
  }

  void submit() {
    if (!std::exchange(submitted_, true)) form_.node().runtime().executor().submit(next_);
  }

  void save_state(RecipeWriter& out) const override {
    paths_->save(out);
    out.flag(current_ || next_);
    if (!current_ && !next_) return;
    const Ref<SourceFile>& file = current_ ? current_->file : next_file_;
    const RecordPosition position = current_ ? current_->positions[taken_] : next_start_;
    out.flag(static_cast<bool>(file));
    if (!file) {
      out.string((current_ ? current_ : next_)->path);
      return;
    }
    file->write(out);
    out.count(position.record);
    out.count(position.offset);
  }

  void restore_state(RecipeReader& in) override {
    paths_->restore(in);
    if (!in.flag()) return;
    if (in.flag()) {
      const Ref<SourceFile> file = SourceFile::read(in);
      plan_read(file->path, file, {in.index(), in.count()});
    } else {
      plan_read(std::string(in.string()), {}, {});
    }
  }

  const RecordForm& form_;
  CursorPtr paths_;
  std::shared_ptr<ReadBlock> current_;  // Finished, and being passed on.
  size_t taken_ = 0;
  std::shared_ptr<ReadBlock> next_;
  bool submitted_ = false;
  // Where `next_` starts. Its own members belong to the thread that reads.
  Ref<SourceFile> next_file_;
  RecordPosition next_start_;
};

class TFRecordStage final : public Stage {
 public:
  explicit TFRecordStage(StagePtr paths) : Stage("tfrecord", Role::kSource, {std::move(paths)}) {
    const ElementSpec strings = {{DType::kString, Shape()}};
    if (spec_ != strings) {
      fail(Code::kWrongType, "file names must be string scalars, got {}", describe(spec_));
    }
    cardinality_ = kUnknownCardinality;
    traits_.settle();
  }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<TFRecordCursor>(node, context);
  }

  Recipe read_recipe(Node& node, RecipeReader& in) const override {
    const RecordPosition position{in.index(), in.count()};
    return node.state<RecordForm>().make(SourceFile::read(in), position);
  }
};

const bool kTFRecordStageRegistered =
    register_stage("tfrecord", [](PlanReader& in) { return tfrecord(in.input()); });

}  // namespace

StagePtr tfrecord(StagePtr paths) {
  return make_stage<TFRecordStage>("TFRecordDataset", std::move(paths));
}

}  // namespace feedline::stages
