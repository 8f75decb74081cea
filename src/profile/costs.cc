#include "profile/costs.h"

#include <algorithm>
#include <tuple>

namespace feedline {
namespace {

using CostKind = Cost::Kind;

// A barrier calls its function in order, unless that was declared pure, and then it runs ahead.
bool has_ordered_call(const Stage& stage) {
  return !stage.user_code().empty() && !stage.lends_user_code() && stage.traits().lookahead == 0;
}

bool is_file_store(const Stage& stage) {
  return stage.kind() == "file_cache" || stage.kind() == "snapshot";
}

CostKind kind_of_op(const Stage& stage, const OpStats& op) {
  const bool is_serial = has_ordered_call(stage) || stage.kind() == "scan";
  // These run other ops, and are timed as a whole.
  const bool has_body = op.name == "cond" || op.name == "while_loop" || op.name == "map_rows";
  if (op.name == "call" || (has_body && !stage.user_code().empty())) {
    return is_serial ? CostKind::kOrderedCode : CostKind::kPureCode;
  }
  if (is_serial) return CostKind::kSerialKernel;
  return op.name == "read_file" ? CostKind::kRead : CostKind::kKernel;
}

CostKind kind_of_rest(const Stage& stage) {
  const std::string_view kind = stage.kind();
  if (kind == "from_generator") return CostKind::kOrderedCode;
  if (kind == "tokenize") return CostKind::kPureCode;
  if (is_file_store(stage)) return CostKind::kRead;
  if (stage.role() == Stage::Role::kSource) {
    if (stage.traits().owes_io) return CostKind::kRead;
    if (stage.traits().has_files && kind != "outer_element") return CostKind::kStream;
  }
  const bool copies = kind.ends_with("batch") || kind == "pack" || kind == "distribute" ||
                      kind == "bucket_by_sequence_length";
  return copies && kind != "unbatch" ? CostKind::kKernel : CostKind::kOrder;
}

std::vector<Cost> list_costs(const Profile& profile) {
  std::vector<Cost> costs;
  for (int number = 0; const StageStats& stats : profile.stats.stages) {
    const Stage& stage = *profile.stages[number].stage;
    double rest = stats.seconds;
    for (const OpStats& op : stats.ops) {
      costs.push_back({kind_of_op(stage, op), number, &op, op.seconds});
      rest -= op.seconds;
    }
    costs.push_back({kind_of_rest(stage), number++, nullptr, std::max(rest, 0.0)});
  }
  return costs;
}

// For a stage whose calls or reads have threads of their own.
double own_floor(const Profile& profile, const Cost& cost) {
  const double summed = profile.stats.stages[cost.stage].seconds;
  const double busy = profile.stages[cost.stage].busy_seconds;
  if (busy <= 0 || summed < 1.5 * busy) return busy > 0 ? std::min(summed, busy) : summed;
  // Calls that overlap leave few gaps even with time to spare, so a busy thread counts for more.
  constexpr double kWeightOfOverlapping = 0.75;
  return kWeightOfOverlapping * busy;
}

}  // namespace

bool runs_on_demand(const Profile& profile) {
  const Traits& traits = profile.plan->traits();
  return traits.lookahead == 0 && (profile.workers == 0 || traits.has_ordered_code);
}

bool stores_elements(const Stage& stage) {
  return is_file_store(stage) || (stage.kind() == "cache" && stage.role() != Stage::Role::kOrder);
}

std::vector<Cost> costs_of(const Profile& profile) {
  std::vector<Cost> costs = list_costs(profile);
  const auto sum = [&](CostKind kind) {
    double total = 0;
    for (const Cost& cost : costs) total += cost.kind == kind ? cost.seconds : 0;
    return total;
  };
  const double order = sum(CostKind::kOrder);
  const double kernels = sum(CostKind::kKernel);
  const double shared = kernels + sum(CostKind::kRead) + sum(CostKind::kPureCode);
  const bool has_workers = profile.workers > 0;
  const auto calls = static_cast<double>(
      std::max<int64_t>(profile.plan->traits().parallel_calls, profile.threads));
  double shared_floor = shared / (has_workers ? profile.workers : calls);
  if (runs_on_demand(profile)) {
    // Then threads may idle, and this work has what is left of the consumer's waiting.
    const double others = order + sum(CostKind::kOrderedCode) + sum(CostKind::kSerialKernel);
    shared_floor = std::max(shared_floor, std::min(shared, profile.stats.wait_seconds - others));
  }
  const double pool_floor = (order + (has_workers ? 0 : kernels)) / profile.threads;

  for (Cost& cost : costs) {
    switch (cost.kind) {
      case CostKind::kOrderedCode:
      case CostKind::kSerialKernel:
      case CostKind::kStream:
        cost.floor_seconds = own_floor(profile, cost);
        break;
      case CostKind::kPureCode:
        cost.floor_seconds = std::max(shared_floor, has_workers ? 0 : own_floor(profile, cost));
        break;
      case CostKind::kRead:
        cost.floor_seconds = shared_floor;
        break;
      case CostKind::kKernel:
        cost.floor_seconds = std::max(shared_floor, pool_floor);
        break;
      case CostKind::kOrder:
        cost.floor_seconds = std::max(order, pool_floor);
        break;
    }
  }
  // A small part of what busy threads do is not what to shorten, however busy they are.
  double largest = 0;
  for (const Cost& cost : costs) largest = std::max(largest, cost.floor_seconds);
  const auto rank = [&](const Cost& cost) {
    constexpr double kAsGoodAsEqual = 0.9;
    const double floor = std::min(cost.floor_seconds, kAsGoodAsEqual * largest);
    return std::tuple(std::min(floor, 8 * cost.seconds), cost.seconds);
  };
  std::ranges::sort(costs, std::ranges::greater(), rank);
  return costs;
}

}  // namespace feedline
