#include "runtime/agreement.h"

#include "base/fail.h"
#include "plan/plan_wire.h"
#include "runtime/state.h"

namespace feedline {
namespace {

// One use of a random stage.
struct RandomUse {
  const Stage* stage;
  std::string label;
  bool is_common;     // Whether it draws for all the replicas, and not for one's share.
  bool chooses_rows;  // Whether it may decide which examples come when.
};

class RandomUseLister {
 public:
  void visit(const Stage& stage, bool is_common, bool values_matter) {
    const bool is_own = stage.counts_epochs() && stage.sharing().value_or(Sharing()).by_source;
    const bool joins = stage.kind() == kShareKind;
    const bool forces =
        stage.role() == Stage::Role::kBarrier || stage.role() == Stage::Role::kSource;
    for (const StagePtr& input : stage.inputs()) {
      visit(*input, joins || (is_common && !is_own), values_matter || (forces && is_common));
    }
    if (stage.randomness()) {
      uses.push_back({&stage, label_of(stage, number_), is_common && !stage.counts_epochs(),
                      values_matter || stage.kind() != "map"});
    }
    if (stage.role() != Stage::Role::kHint) ++number_;
  }

  std::vector<RandomUse> uses;

 private:
  int number_ = 0;
};

// In the order of a run's draws.
std::vector<RandomUse> random_uses(const Stage& root) {
  RandomUseLister lister;
  lister.visit(root, true, false);
  return std::move(lister.uses);
}

struct ReplicaStart {
  std::vector<StageSignature> plan;
  std::vector<NodeDraws> draws;
  int64_t position = 0;

  std::string write() const {
    Writer out;
    write_signature(out, plan);
    out.count(draws.size());
    for (const NodeDraws& each : draws) {
      out.word(each.seeds.automatic);
      out.word(each.seeds.named);
      out.count(each.epoch);
    }
    out.count(position);
    return out.take();
  }

  static ReplicaStart read(std::string_view bytes) {
    Reader in(bytes);
    ReplicaStart start{read_signature(in), {}};
    for (size_t left = in.length(); left > 0; --left) {
      start.draws.push_back({{in.word(), in.word()}, in.index()});
    }
    start.position = in.index();
    return start;
  }
};

// Empty if there is none.
std::string find_disagreement(const Stage& root, const ReplicaStart& first,
                              const ReplicaStart& other, size_t rank) {
  const std::string theirs = text("on replica {}", rank);
  if (first.plan != other.plan || first.draws.size() != other.draws.size()) {
    return "their pipelines differ: " + difference(other.plan, theirs, first.plan, "on replica 0");
  }
  // One that has run out stays behind the others.
  const bool may_lag = root.sharing().value_or(Sharing()).ending == Sharing::Ending::kWithLast;
  if (first.position != other.position && !may_lag) {
    return text("replica 0 starts at step {}, and replica {} at step {}", first.position, rank,
                other.position);
  }
  for (size_t i = 0; const RandomUse& use : random_uses(root)) {
    const NodeDraws& a = first.draws[i];
    const NodeDraws& b = other.draws[i++];
    if (use.stage->counts_epochs() && a.epoch != b.epoch) {
      return text("replica 0 is in epoch {}, and replica {} in epoch {}", a.epoch, rank, b.epoch);
    }
    if (!use.is_common) continue;
    if (a.seeds.named != b.seeds.named) {
      return text(
          "{} has another global seed {} than on replica 0; give set_seed the same one on "
          "all, since each row has its own draws anyway",
          use.label, theirs);
    }
    const bool has_begun = first.position > 0 || other.position > 0;
    const bool differ = a.seeds.automatic != b.seeds.automatic && has_begun &&
                        use.stage->randomness()->lacks_seed() && use.chooses_rows;
    if (differ || a.epoch != b.epoch) {
      return text("{} draws otherwise {} than on replica 0", use.label, theirs);
    }
  }
  return "";
}

}  // namespace

std::vector<NodeDraws> agree_on_start(Conversation& others, const Stage& root,
                                      std::span<const NodeDraws> draws, int64_t position,
                                      const std::function<void()>& poll) {
  ReplicaStart own{signature_of(root), {draws.begin(), draws.end()}, position};
  for (StageSignature& stage : own.plan) {
    if (is_share(stage)) stage.call = kShareKind;
  }
  const auto decide = [&](std::span<const std::string> starts) {
    std::string problem;
    for (size_t rank = 1; rank < starts.size() && problem.empty(); ++rank) {
      problem = find_disagreement(root, own, ReplicaStart::read(starts[rank]), rank);
    }
    Writer out;
    out.string(problem);
    out.string(ReplicaStart{{}, own.draws}.write());
    return out.take();
  };
  const std::string verdict = others.settle("start", own.write(), decide, poll);
  Reader in(verdict);
  if (const std::string_view problem = in.string(); !problem.empty()) {
    fail(Code::kFailedPrecondition, "the replicas disagree: {}", problem);
  }
  const std::vector<NodeDraws> leading = ReplicaStart::read(in.string()).draws;
  for (size_t i = 0; const RandomUse& use : random_uses(root)) {
    if (use.is_common) {
      own.draws[i] = leading.at(i);
      // Other datasets share the stage, such as the other side of a take and a skip.
      Randomness& randomness = *use.stage->randomness();
      randomness.restore(own.draws[i].seeds, randomness.next_epoch());
    }
    ++i;
  }
  return std::move(own.draws);
}

void require_seeds(const Stage& root) {
  for (const RandomUse& use : random_uses(root)) {
    const Randomness& randomness = *use.stage->randomness();
    if (use.is_common && use.chooses_rows && randomness.lacks_seed() && !randomness.seeds().named) {
      fail(Code::kFailedPrecondition,
           "{} has no seed, and there is no process group through which the replicas could agree "
           "on one, so they would repeat and lose examples; give it a seed, or call "
           "random.set_seed with the same one on all before building the dataset",
           use.label);
    }
  }
}

}  // namespace feedline
