#include "stages/mapping.h"

#include "base/host_lock.h"
#include "expr/graph_wire.h"
#include "plan/recipe_wire.h"
#include "plan/workspace.h"
#include "stages/map_form.h"
#include "stages/parquet/parquet.h"

namespace feedline::stages {

Mapping::Mapping(GraphPtr function, int64_t max_calls, bool is_probe)
    : function_(std::move(function)),
      draws_(function_->has_op_with(Op::kRandom)),
      calls_user_code_(function_->has_op_with(Op::kUserCode)),
      max_calls_(calls_user_code_ ? max_calls : 0),
      is_probe_(is_probe) {}

uint64_t Mapping::hash() const {
  if (hash_ == 0) hash_ = fingerprint(*function_);
  return hash_;
}

ProgramPtr Mapping::program(const std::vector<GraphPtr>& chain, Rewriting rewriting) const {
  {
    const std::lock_guard lock(mutex_);
    for (const Compiled& known : compiled_) {
      if (known.rewriting == rewriting && known.chain == chain) return known.program;
    }
  }
  ProgramPtr program = compile(chain, rewriting);
  const std::lock_guard lock(mutex_);
  compiled_.push_back({chain, rewriting, program});
  return program;
}

Mapper::Mapper(Node& node, const Mapping& mapping) : node_(node), mapping_(mapping) {
  if (node.stage().kind() == "map") narrow_parquet_columns(node, *mapping.function());
}

Mapper::~Mapper() = default;

void Mapper::apply(std::span<Recipe> recipes, const Context& context, int64_t first) {
  if (mapping_.draws()) {
    for (Recipe& recipe : recipes) apply(recipe, context.draw(first++));
  } else {
    apply_without_draws(recipes);
  }
}

void Mapper::apply(std::span<Recipe> recipes, const Context& context,
                   std::span<const int64_t> positions) {
  if (mapping_.draws()) {
    for (size_t i = 0; i < recipes.size(); ++i) apply(recipes[i], context.draw(positions[i]));
  } else {
    apply_without_draws(recipes);
  }
}

// Neighbours mostly share a form, and then only that changes.
void Mapper::apply_without_draws(std::span<Recipe> recipes) {
  for (auto recipe = recipes.begin(); recipe != recipes.end();) {
    const Route& route = route_for(*recipe->form);
    const Form* from = route.from;
    const Form* to = route.to.get();
    if (!to) apply(*recipe++, 0);
    for (; to && recipe != recipes.end() && recipe->form == from; ++recipe) recipe->form = to;
  }
}

std::function<void(std::span<Recipe>, int64_t)> Mapper::probe(const Context& context) {
  return
      [this, context](std::span<Recipe> recipes, int64_t first) { apply(recipes, context, first); };
}

Recipe Mapper::read(RecipeReader& in) {
  const uint64_t draw = mapping_.draws() ? in.word() : 0;
  Recipe recipe = in.recipe(node_.input());
  apply(recipe, draw);
  return recipe;
}

inline void Mapper::apply(Recipe& recipe, uint64_t draw) {
  const Route* route = &route_for(*recipe.form);
  // A recipe has room for one random position. Adjacent maps have the same one.
  const bool clash = mapping_.draws() && route->owed && route->owed->draws() && recipe.draw != draw;
  if (!route->to || clash) {
    recipe = wrap(std::move(recipe));
    route = &route_for(*recipe.form);
  }
  recipe.form = route->to.get();
  if (mapping_.draws()) recipe.draw = draw;
}

inline const Mapper::Route& Mapper::route_for(const Form& form) {
  if (last_route_ && last_route_->from == &form) return *last_route_;
  Route& route = routes_[&form];
  last_route_ = &route;
  if (route.from) return route;

  route.from = &form;
  route.owed = dynamic_cast<const MapForm*>(&form);
  if (!route.owed) {
    route.to = std::make_unique<MapForm>(form, std::vector{this});
  } else if (node_.runtime().options().optimize && !mapping_.calls_user_code() &&
             !route.owed->maps().back()->mapping().calls_user_code()) {
    std::vector<Mapper*> maps = route.owed->maps();
    maps.push_back(this);
    route.to = std::make_unique<MapForm>(route.owed->base(), std::move(maps));
  }
  return route;
}

Mapper::Turn::Turn(Mapper& mapper, Workspace& workspace) : mapper_(mapper) {
  const int64_t most = mapper.mapping_.max_calls();
  std::unique_lock lock(mapper.turns_mutex_);
  while (most > 0 && mapper.turns_ >= most) {
    host_lock::release();
    workspace.checkpoint();
    mapper.turn_ended_.wait_for(lock, std::chrono::milliseconds(10));
  }
  ++mapper.turns_;
}

Mapper::Turn::~Turn() {
  const std::lock_guard lock(mapper_.turns_mutex_);
  --mapper_.turns_;
  mapper_.turn_ended_.notify_one();
}

void require_takes(const Graph& function, const ElementSpec& spec) {
  const ElementSpec taken = function.spec_of(function.inputs);
  if (taken != spec) invalid("the function takes {}, not {}", describe(taken), describe(spec));
}

std::string list_ops(std::span<const GraphPtr> functions, Rewriting rewriting) {
  const ProgramPtr program = compile(functions, rewriting);
  std::vector<std::string> names;
  for (const GraphNode& node : program->graph().nodes) names.push_back(name_of(node));
  return names.empty() ? "no ops" : join(names);
}

}  // namespace feedline::stages
