// The stage's input is a range over the row groups, perhaps shuffled, which `distribute` divides as
// it does a list of files. A recipe's position is its row in its group.

#include "stages/parquet/parquet.h"

#include <algorithm>
#include <deque>

#include "plan/plan_wire.h"
#include "plan/recipe_wire.h"
#include "stages/node_form.h"
#include "stages/parquet/row_group.h"
#include "stages/stages.h"

namespace feedline::stages {
namespace {

// Of the groups that have rows.
std::vector<GroupPlace> places_of_groups(const ParquetTable& table) {
  std::vector<GroupPlace> places;
  for (const ParquetFile& file : table.files) {
    int64_t first_row = 0;
    for (int64_t number = 0; number < std::ssize(file.group_rows); ++number) {
      const int64_t rows = file.group_rows[number];
      if (rows < 0 || rows > INT32_MAX) {
        fail(Code::kDataLoss, "row group {} of '{}' claims {} rows", number, file.path, rows);
      }
      if (rows > 0) places.push_back({&file, number, first_row, rows});
      first_row += rows;
    }
  }
  return places;
}

class ParquetForm final : public NodeForm {
 public:
  ParquetForm(Node& node, const ParquetTable& table, std::span<const GroupPlace> places)
      : NodeForm(node),
        table_(table),
        places_(places),
        wanted_(Tensor::of(std::vector<bool>(table.fields.size(), true))) {}

  // Before there is any recipe.
  void narrow(const std::vector<bool>& wanted) { wanted_ = Tensor::of(wanted); }

  int64_t num_groups() const { return std::ssize(places_); }
  const GroupPlace& place_of(const RowGroup& group) const { return places_[group.index]; }
  void load(RowGroup& group) const { group.load(node(), table_, place_of(group), wanted_); }

  void compute(Workspace& /*workspace*/, const Recipe& recipe, std::span<Slot> out) const override {
    RowGroup& group = RowGroup::of(recipe);
    if (!group.sent_row.empty()) {
      for (size_t i = 0; i < group.sent_row.size(); ++i) out[i].assign(group.sent_row[i]);
      return;
    }
    load(group);
    try {
      group.read(table_, recipe.position, out);
    } catch (...) {
      std::rethrow_exception(capture_error(node().label(), origin(recipe)));
    }
  }

  std::string origin(const Recipe& recipe) const override {
    return place_of(RowGroup::of(recipe)).describe_row(recipe.position);
  }

  void write(const Recipe& recipe, RecipeWriter& out) const override {
    const RowGroup& group = RowGroup::of(recipe);
    NodeForm::write(recipe, out);
    const Element row = out.sends_values() ? values_at_hand(recipe) : Element();
    if (row.empty()) out.keep_at_home();  // Only the run decodes.
    out.flag(!row.empty());
    if (!row.empty()) out.values(row);
    if (!row.empty() || out.begin_shared(group)) out.count(group.index);
  }

  Recipe read(RecipeReader& in) const {
    const int64_t row = in.index();
    Ref<RowGroup> group;
    if (in.flag()) {
      Element values = in.values();
      require_matches(node().stage().spec(), values);
      group = make_ref<RowGroup>(in.index(num_groups()), nullptr);
      group->sent_row = std::move(values);
    } else {
      group = in.shared<RowGroup>(
          &node(), [&] { return make_ref<RowGroup>(in.index(num_groups()), in.restore_token()); });
    }
    if (row >= place_of(*group).rows) damaged("a row is past its group");
    return {this, row, 0, std::move(group)};
  }

 private:
  // Empty if the group is not decoded, or the row fails: its reader then finds that out itself.
  Element values_at_hand(const Recipe& recipe) const {
    const RowGroup& group = RowGroup::of(recipe);
    if (!group.is_loaded()) return group.sent_row;
    std::vector<Slot> slots(table_.fields.size());
    try {
      group.read(table_, recipe.position, slots);
    } catch (const Error&) {
      return {};
    }
    Element values;
    for (Slot& slot : slots) values.push_back(slot.take());
    return values;
  }

  const ParquetTable& table_;
  std::span<const GroupPlace> places_;
  Tensor wanted_;
};

class LoadRowGroup final : public Job {
 public:
  LoadRowGroup(const ParquetForm& form, Ref<RowGroup> group)
      : Job(Lane::kIo, form.node()), form_(form), group_(std::move(group)) {}

 private:
  void run(Workspace& /*workspace*/) override {
    if (is_wanted()) form_.load(*group_);
  }

  const ParquetForm& form_;
  Ref<RowGroup> group_;
};

// The rows of one group are passed on while the next groups are decoded, if the budget has room.
class ParquetCursor final : public Cursor {
 public:
  ParquetCursor(const ParquetForm& form, const Context& context)
      : form_(form), runtime_(form.node().runtime()), order_(form.node().input().open(context)) {}
  ParquetCursor(const ParquetCursor&) = delete;
  ParquetCursor& operator=(const ParquetCursor&) = delete;
  ~ParquetCursor() override {
    for (const Upcoming& each : groups_) {
      if (each.job) each.job->abandon();
    }
  }

 private:
  static constexpr size_t kMostGroups = 6;

  struct Upcoming {
    Ref<RowGroup> group;
    JobPtr job{};
    std::shared_ptr<const void> claim{};
  };

  Flow advance(Recipes& out, size_t limit) override {
    const Flow flow = list_groups();
    if (groups_.empty()) return flow;
    start(groups_.front());
    const Ref<RowGroup> group = groups_.front().group;
    const bool is_loaded = group->is_loaded();
    if (is_loaded && !std::exchange(is_measured_, true)) {
      expected_bytes_ = std::max(group->bytes(), expected_bytes_.value_or(0) / 2);
      groups_.front().claim = runtime_.claim(group->bytes());
    }
    // Nothing tells how much memory a group takes until one is decoded.
    for (size_t i = 1; i < groups_.size() && expected_bytes_; ++i) {
      if (!groups_[i].job && !runtime_.has_room_for(*expected_bytes_)) break;
      start(groups_[i]);
    }
    if (!is_loaded) return Flow::kWait;

    const int64_t rows = form_.place_of(*group).rows;
    const int64_t count = std::min(static_cast<int64_t>(limit), rows - row_);
    for (int64_t i = 0; i < count; ++i) out.push_back({&form_, row_++, 0, group});
    runtime_.count_loaded(group->bytes() / rows * count);
    if (row_ == rows) {
      groups_.pop_front();
      row_ = 0;
      is_measured_ = false;
    }
    return Flow::kMore;
  }

  Flow list_groups() {
    if (groups_.size() >= kMostGroups) return Flow::kMore;
    Recipes numbers;
    const Flow flow = order_->pull(numbers, kMostGroups - groups_.size());
    for (const Recipe& number : numbers) {
      if (number.position < 0 || number.position >= form_.num_groups()) {
        damaged("there is no such row group");
      }
      groups_.push_back({make_ref<RowGroup>(number.position, nullptr)});
    }
    return flow;
  }

  // A job that met a pause has done nothing, and is started again.
  void start(Upcoming& each) {
    if ((each.job && !each.job->is_done()) || each.group->is_loaded()) return;
    each.job = std::make_shared<LoadRowGroup>(form_, each.group);
    each.claim = runtime_.claim(expected_bytes_.value_or(0));
    runtime_.executor().submit(each.job);
  }

  void save_state(RecipeWriter& out) const override {
    out.count(groups_.size());
    for (const Upcoming& each : groups_) out.count(each.group->index);
    out.count(row_);
    order_->save(out);
  }

  void restore_state(RecipeReader& in) override {
    for (size_t left = in.length(); left > 0; --left) {
      groups_.push_back({make_ref<RowGroup>(in.index(form_.num_groups()), nullptr)});
    }
    row_ = in.index(groups_.empty() ? 1 : form_.place_of(*groups_.front().group).rows);
    order_->restore(in);
  }

  const ParquetForm& form_;
  Runtime& runtime_;
  CursorPtr order_;
  std::deque<Upcoming> groups_;
  int64_t row_ = 0;  // The next, in the first group.
  bool is_measured_ = false;
  std::optional<size_t> expected_bytes_;
};

class ParquetStage final : public Stage {
 public:
  ParquetStage(StagePtr order, ParquetTable table)
      : Stage("parquet", Role::kSource, {std::move(order)}),
        table_(std::move(table)),
        places_(places_of_groups(table_)) {
    if (table_.fields.empty()) invalid("there are no columns");
    int64_t rows = 0;
    for (const GroupPlace& place : places_) rows += place.rows;
    cardinality_ = cardinality_ == std::ssize(places_) ? rows : kUnknownCardinality;
    traits_.settle();
    traits_.has_files = traits_.owes_work = true;

    spec_.clear();
    for (const Field& field : table_.fields) {
      spec_.push_back(field.spec);
      hash_ = mix(hash_bytes(field.name(), hash_), hash_tensor(field.fallback));
    }
    // Not the times, which a copy does not keep.
    for (const ParquetFile& file : table_.files)
      hash_ = mix(hash_bytes(file.path, hash_), file.ends);
  }

  ParquetForm& form(Node& node) const { return node.state<ParquetForm>(table_, places_); }

  std::string arguments() const override {
    return text("{} files, {} row groups", table_.files.size(), places_.size());
  }
  uint64_t content_hash() const override { return hash_; }

  CursorPtr open(Node& node, const Context& context) const override {
    return std::make_unique<ParquetCursor>(form(node), context);
  }
  Recipe read_recipe(Node& node, RecipeReader& in) const override { return form(node).read(in); }

  void write(PlanWriter& out) const override {
    write_attrs(out, out.user_code, {{"decode", table_.decode}});
    out.count(table_.files.size());
    for (const ParquetFile& file : table_.files) {
      out.string(file.path);
      out.string(file.absolute);
      out.count(file.size);
      out.integer(file.modified_ns);
      out.word(file.ends);
      out.count(file.group_rows.size());
      for (const int64_t rows : file.group_rows) out.count(rows);
    }
    out.spec(spec_);
    for (const Field& field : table_.fields) {
      out.count(field.path.size());
      for (const std::string& key : field.path) out.string(key);
      out.tensor(field.fallback);
    }
  }

 private:
  ParquetTable table_;
  std::vector<GroupPlace> places_;
  uint64_t hash_ = 0;
};

const bool kParquetStageRegistered = register_stage("parquet", [](PlanReader& in) {
  ParquetTable table{.decode = read_attrs(in, in.user_code).get<CallbackPtr>("decode")};
  table.files.resize(in.length());
  for (ParquetFile& file : table.files) {
    file = {std::string(in.string()), std::string(in.string()), in.count(), in.integer(),
            in.word()};
    file.group_rows.resize(in.length());
    for (int64_t& rows : file.group_rows) rows = in.index();
  }
  for (const TensorSpec& spec : in.spec()) {
    std::vector<std::string> path(in.length());
    for (std::string& key : path) key = in.string();
    const Tensor fallback = in.tensor();
    table.fields.push_back(
        make_field(std::move(path), spec, fallback.size() > 0 ? fallback : Tensor(), true));
  }
  return make_stage<ParquetStage>("parquet", in.input(), std::move(table));
});

}  // namespace

StagePtr parquet(ParquetTable table, bool shuffle, std::optional<int64_t> seed) {
  const int64_t count = in_context("parquet", [&] { return std::ssize(places_of_groups(table)); });
  StagePtr order = range(0, count, 1, DType::kInt64);
  if (shuffle) order = stages::shuffle(order, std::max<int64_t>(count, 1), seed, true);
  return make_stage<ParquetStage>("parquet", std::move(order), std::move(table));
}

void narrow_parquet_columns(Node& map, const Graph& function) {
  Node* source = &map.input();
  while (is_one_of(source->stage(), {"shuffle", "repeat", "take", "skip", "shard", kShareKind,
                                     "prefetch", "batch"})) {
    source = &source->input();
  }
  const auto* stage = dynamic_cast<const ParquetStage*>(&source->stage());
  if (!stage || source->rewriting() != Rewriting::kFull) return;
  std::vector<bool> is_read(function.values.size());
  for (const ValueId id : function.outputs) is_read[id] = true;
  for (const GraphNode& node : function.nodes) {
    for (const ValueId id : node.inputs) is_read[id] = true;
  }
  std::vector<bool> wanted;
  wanted.reserve(function.inputs.size());
  for (const ValueId id : function.inputs) wanted.push_back(is_read[id]);
  stage->form(*source).narrow(wanted);
}

}  // namespace feedline::stages
