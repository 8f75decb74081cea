#include "stages/text_group.h"

#include <algorithm>

#include "plan/held.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"

namespace feedline::stages {
namespace {

// The values of a group: for each element the text of its fault, if any, and its number of tokens;
// and then the columns.
constexpr size_t kGroupFaults = 0;
constexpr size_t kGroupLengths = 1;
constexpr size_t kGroupColumns = 2;

// One computation of a group.
class GroupEncoding {
 public:
  GroupEncoding(const Tokenizing& tokenizing, Workspace& workspace, std::span<Slot> out,
                int64_t size)
      : tokenizing_(tokenizing),
        workspace_(workspace),
        out_(out),
        faults_(out[kGroupFaults].allocate(DType::kString, {size}).mutable_values<Bytes>()),
        lengths_(out[kGroupLengths].allocate(DType::kInt64, {size}).mutable_values<int64_t>()) {
    std::ranges::fill(faults_, Bytes());
    std::ranges::fill(lengths_, 0);
  }

  void run(const Recipes& parts, size_t width) {
    std::vector<Member> members;
    for (size_t i = 0; i < parts.size(); ++i) {
      try {
        const Element& element = Held::of(parts[i]).values(workspace_, width);
        require_scalar_texts(element);
        members.push_back({i, &element});
      } catch (const Error& error) {
        faults_[i] = Bytes(error.what());
      }
    }
    if (!members.empty()) encode(members);
    for (int64_t column = 0; column < tokenizing_.columns; ++column) join_column(column);
  }

 private:
  struct Member {
    size_t index;
    const Element* values;
  };

  void require_scalar_texts(const Element& element) const {
    for (const int64_t component : tokenizing_.texts) {
      const Shape& shape = element[component].shape();
      if (shape.rank() != 0) invalid("a text must be a scalar, got shape {}", shape);
    }
  }

  // A call that fails is halved until the texts at fault stand alone.
  void encode(std::span<const Member> members) {
    workspace_.checkpoint();
    try {
      results_.push_back(call(members));
    } catch (const std::exception& error) {
      if (members.size() == 1) {
        faults_[members[0].index] = Bytes(text("cannot encode a text: {}", error.what()));
        return;
      }
      encode(members.first(members.size() / 2));
      encode(members.subspan(members.size() / 2));
      return;
    }
    const auto* lengths = results_.back()[0].data<int64_t>();
    for (const Member& member : members) lengths_[member.index] = *lengths++;
  }

  Element call(std::span<const Member> members) const {
    Element arguments;
    for (const int64_t component : tokenizing_.texts) {
      auto* next =
          arguments.emplace_back(DType::kString, Shape{std::ssize(members)}).mutable_data<Bytes>();
      for (const Member& member : members) *next++ = *(*member.values)[component].data<Bytes>();
    }
    Element results = tokenizing_.encoder->call(arguments);
    ElementSpec expected = {{DType::kInt64, {std::ssize(members)}}};
    require_matches(expected, std::span(results).first(std::min<size_t>(results.size(), 1)));
    int64_t total = 0;
    for (const int64_t length : results[0].values<int64_t>()) {
      if (length < 0 || length > INT32_MAX) invalid("a text cannot have {} tokens", length);
      total += length;
    }
    expected.resize(1 + tokenizing_.columns, {DType::kInt32, {total}});
    require_matches(expected, results);
    return results;
  }

  void join_column(int64_t column) {
    Slot& out = out_[kGroupColumns + column];
    if (results_.size() == 1) {
      out.assign(results_[0][1 + column]);
      return;
    }
    int64_t total = 0;
    for (const Element& result : results_) total += result[1 + column].size();
    auto* next = out.allocate(DType::kInt32, {total}).mutable_data<int32_t>();
    for (const Element& result : results_) {
      next = std::ranges::copy(result[1 + column].values<int32_t>(), next).out;
    }
  }

  const Tokenizing& tokenizing_;
  Workspace& workspace_;
  std::span<Slot> out_;
  std::span<Bytes> faults_;
  std::span<int64_t> lengths_;
  std::vector<Element> results_;  // Of the calls that succeeded.
};

}  // namespace

ElementSpec TextGroupForm::spec_for(const Tokenizing& tokenizing) {
  ElementSpec spec(kGroupColumns + tokenizing.columns, {DType::kInt32, Shape::unknown(1)});
  spec[kGroupFaults].dtype = DType::kString;
  spec[kGroupLengths].dtype = DType::kInt64;
  return spec;
}

void TextGroupForm::compute(Workspace& workspace, const Recipe& recipe, std::span<Slot> out) const {
  const Recipes& parts = Parts::of(recipe);
  Counters& counters = node().counters();
  const Counters::Busy busy(counters);
  const Clock::time_point start = Clock::now();
  GroupEncoding(tokenizing_, workspace, out, std::ssize(parts))
      .run(parts, node().stage().input().spec().size());
  counters.nanos.add(Clock::now() - start);
  counters.computed.add(std::ssize(parts));
}

void TextGroupForm::write(const Recipe& recipe, RecipeWriter& out) const {
  PartsForm::write(recipe, out);
  out.flag(true);
}

Element TextGroupReader::next(const Outcome& input) {
  const std::string_view fault = group_[kGroupFaults].data<Bytes>()[index_].view();
  const int64_t length = group_[kGroupLengths].data<int64_t>()[index_++];
  const int64_t first = std::exchange(offset_, offset_ + length);
  if (input.error) std::rethrow_exception(input.error);
  if (!fault.empty()) invalid("{}", fault);

  Element output;
  output.reserve(tokenizing_.sources.size());
  for (const int64_t source : tokenizing_.sources) {
    const int64_t column = source - std::ssize(input.values);
    if (column < 0) {
      output.push_back(input.values[source]);
    } else {
      std::copy_n(group_[kGroupColumns + column].data<int32_t>() + first, length,
                  output.emplace_back(DType::kInt32, Shape{length}).mutable_data<int32_t>());
    }
  }
  return output;
}

}  // namespace feedline::stages
