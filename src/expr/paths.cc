#include "expr/paths.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/wire.h"
#include "expr/op.h"
#include "expr/steps.h"

namespace feedline {
namespace {

using steps::Block;
using steps::Name;

bool is_decision(const steps::Step& step) { return step.op->name == "decision"; }

// Finds, for the names of a new run, those of the earlier runs that it has followed so far.
class Follower {
 public:
  bool follows(Block& ours, const Block& earlier) {
    if (ours.steps.size() != earlier.steps.size()) return false;
    bool same = true;
    const steps::PairVisitor visitor{
        .use = [&](Name& a, const Name& b, const steps::Step*) { same = same && known(a) == b; },
        .define = [&](Name& a, const Name& b) { earlier_[a] = b; },
    };
    for (size_t i = 0; same && i < ours.steps.size(); ++i) {
      same = steps::have_same_form(ours.steps[i], earlier.steps[i], /*by_description=*/true);
      if (same) steps::visit_pairs(ours.steps[i], earlier.steps[i], visitor);
    }
    for (Name& result : ours.results) result = known(result);
    return same && ours.results == earlier.results;
  }

  void rename(Block& block) const {
    for (steps::Step& step : block.steps) {
      for (Name& input : step.inputs) input = known(input);
      for (Block& arm : step.arms) rename(arm);
    }
    for (Name& result : block.results) result = known(result);
  }

 private:
  Name known(const Name& name) const {
    const auto found = earlier_.find(name);
    return found == earlier_.end() ? name : found->second;
  }

  std::unordered_map<Name, Name> earlier_;
};

// Whether every op of the block accepts what it now reads.
bool can_replay(const Block& block) {
  const std::shared_ptr<Trace> scratch = Trace::begin("", {});
  bool accepted = true;
  try {
    steps::replay(block);
  } catch (const Error&) {
    accepted = false;
  }
  scratch->abandon();
  return accepted;
}

}  // namespace

class Paths::Tree {
 public:
  // What the runs with the same answers so far do next: up to a decision, which is then the last
  // step, or to their end.
  struct Stretch {
    Block block;
    std::array<std::unique_ptr<Stretch>, 2> next{};  // By answer.
    std::optional<size_t> run{};                     // At an end: which one.
  };

  Tree() = default;
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree() { numbering_->abandon(); }

  bool add(const TracedFunction& run, const std::vector<bool>& answers) {
    std::vector<Name> captures;
    captures.reserve(run.captures.size());
    for (const Value& value : run.captures) captures.push_back(name_of_outer(value));
    Block whole = steps::block_of(
        *run.graph, captures, [this](const Tensor& tensor) { return name_of_constant(tensor); });
    if (std::cmp_not_equal(std::ranges::count_if(whole.steps, is_decision), answers.size())) {
      return false;
    }

    Follower follower;
    std::unique_ptr<Stretch>* place = &root_;
    auto first = whole.steps.begin();
    for (size_t depth = 0;; ++depth) {
      const bool is_end = depth == answers.size();
      const auto last = is_end ? whole.steps.end()
                               : std::next(std::find_if(first, whole.steps.end(), is_decision));
      Block block{.steps = {std::move_iterator(first), std::move_iterator(last)},
                  .results = is_end ? whole.results : std::vector<Name>()};
      if (!*place) {
        follower.rename(block);
        *place = std::make_unique<Stretch>(Stretch{.block = std::move(block)});
        if (is_end) (*place)->run = num_runs_++;
      } else if (!follower.follows(block, (*place)->block)) {
        return false;
      }
      if (is_end) return true;
      place = &(*place)->next[answers[depth] ? 1 : 0];
      first = last;
    }
  }

  std::vector<Value> join(std::span<const PathEnding> endings) {
    numbering_->abandon();
    if (endings.size() != num_runs_) invalid("each run needs one ending");
    const Block shared = joined(root_.get(), nullptr, endings, /*share_tails=*/true);
    if (can_replay(shared)) return steps::replay(shared);
    return steps::replay(joined(root_.get(), nullptr, endings, /*share_tails=*/false));
  }

 private:
  // `cause` is the predicate that led to the stretch.
  Block joined(const Stretch* stretch, const Name& cause, std::span<const PathEnding> endings,
               bool share_tails) {
    if (!stretch) invalid("a decision has had only one answer");
    if (stretch->run) return ended(stretch->block, cause, endings[*stretch->run]);
    const std::vector<steps::Step>& before = stretch->block.steps;
    const Name& predicate = before.back().inputs[0];
    Block block =
        steps::branch(predicate, joined(stretch->next[1].get(), predicate, endings, share_tails),
                      joined(stretch->next[0].get(), predicate, endings, share_tails), share_tails);
    block.steps.insert(block.steps.begin(), before.begin(), std::prev(before.end()));
    return block;
  }

  Block ended(Block block, const Name& cause, const PathEnding& ending) {
    const std::vector<Name> outputs = std::exchange(block.results, {});
    if (const auto* failure = std::get_if<PathFailure>(&ending)) {
      if (!cause) throw Error(failure->code, failure->message);
      Attrs attrs{{"code", static_cast<int64_t>(failure->code)}, {"message", failure->message}};
      block.steps.push_back({&find_op("raise"), std::move(attrs), {cause}, {}});
      block.fails = true;
      return block;
    }
    for (const PathResult& result : std::get<std::vector<PathResult>>(ending)) {
      const auto* index = std::get_if<size_t>(&result);
      block.results.push_back(index ? outputs.at(*index)
                                    : name_of_constant(std::get<Value>(result).tensor()));
    }
    return block;
  }

  Name name_of_outer(const Value& value) {
    const size_t number = numbering_->bind(value).index;
    if (number == outer_.size()) outer_.push_back(name_of_given(value));
    return outer_[number];
  }

  // Equal constants share a name, and their memory.
  Name name_of_constant(const Tensor& tensor) {
    std::vector<Name>& alike = constants_[hash_tensor(tensor)];
    for (const Name& name : alike) {
      if (name->given && name->given->tensor() == tensor) return name;
    }
    return alike.emplace_back(name_of_given(Value(tensor)));
  }

  static Name name_of_given(const Value& value) {
    return std::make_shared<steps::Symbol>(steps::Symbol{value.spec(), value});
  }

  // Binding gives an outer value the same number whichever run has read it.
  std::shared_ptr<Trace> numbering_ = Trace::begin("", {});
  std::vector<Name> outer_;
  std::unordered_map<uint64_t, std::vector<Name>> constants_;
  std::unique_ptr<Stretch> root_;
  size_t num_runs_ = 0;
};

void mark_decision(const Value& predicate) { apply_op("decision", {&predicate, 1}); }

Paths::Paths() : tree_(std::make_unique<Tree>()) {}

Paths::~Paths() = default;

bool Paths::add(const TracedFunction& run, const std::vector<bool>& answers) {
  return tree_->add(run, answers);
}

std::vector<Value> Paths::join(std::span<const PathEnding> endings) { return tree_->join(endings); }

}  // namespace feedline
