#include "feedline/expr.h"

#include <algorithm>

#include "api/access.h"
#include "base/random.h"
#include "kernels/convert.h"

namespace feedline {
namespace {

Expr draw(std::string_view op, const std::vector<int64_t>& shape, float a, float b) {
  return call_op(op, {Tensor::of(shape), a, b})[0];
}

}  // namespace

Exprs ExprAccess::wrap(const std::vector<Value>& values) {
  Exprs exprs;
  exprs.reserve(values.size());
  for (const Value& value : values) exprs.push_back(wrap(value));
  return exprs;
}

Value ExprAccess::value_of(const Expr& expr) {
  const bool is_double = expr.is_literal_ && expr.spec().dtype == DType::kFloat64;
  return is_double ? Value(convert_exactly(expr.tensor(), DType::kFloat32)) : *expr.value_;
}

std::vector<Value> ExprAccess::values_of(const Exprs& exprs) {
  std::vector<Value> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back(value_of(expr));
  return values;
}

std::vector<Value> ExprAccess::alike(const Exprs& exprs) {
  const auto model = std::ranges::find(exprs, false, &Expr::is_literal_);
  std::vector<Value> values = values_of(exprs);
  for (size_t i = 0; i < exprs.size() && model != exprs.end(); ++i) {
    if (exprs[i].is_literal_)
      values[i] = Value(convert_exactly(exprs[i].tensor(), model->spec().dtype));
  }
  return values;
}

Expr::Expr(const Tensor& tensor) : value_(std::make_shared<Value>(tensor)) {
  if (!tensor) invalid("an Expr cannot be made from a tensor that holds nothing");
}

const TensorSpec& Expr::spec() const { return value_->spec(); }

bool Expr::is_symbolic() const { return value_->is_symbolic(); }

const Tensor& Expr::tensor() const { return value_->tensor(); }

Expr Expr::operator[](const Expr& index) const {
  return call_op("index", {*this, index}, {{"pattern", "i"}})[0];
}

Exprs call_op(std::string_view name, const Exprs& inputs, const OpAttributes& attributes) {
  Attrs attrs;
  for (const auto& [key, value] : attributes) {
    attrs[key] = std::visit([](const auto& held) { return Attr(held); }, value);
  }
  return ExprAccess::wrap(apply_op(name, ExprAccess::values_of(inputs), std::move(attrs)));
}

Expr elementwise(std::string_view name, const Exprs& inputs) {
  const std::vector<Value> values = in_context(name, [&] { return ExprAccess::alike(inputs); });
  return ExprAccess::wrap(apply_op(name, values).at(0));
}

Exprs cond(const Expr& predicate, const std::function<Exprs()>& if_true,
           const std::function<Exprs()>& if_false) {
  if (!predicate.is_symbolic()) {
    return cond_choice(predicate.tensor()) ? if_true() : if_false();
  }
  const auto trace = [](const std::function<Exprs()>& branch) {
    const OpenTrace open(Trace::begin_branch());
    return open.finish(branch());
  };
  const TracedFunction first = trace(if_true);
  return ExprAccess::wrap(apply_cond(ExprAccess::value_of(predicate), first, trace(if_false)));
}

void set_seed(std::optional<int64_t> seed) { set_global_seed(seed); }

Expr cast(const Expr& x, DType dtype) { return call_op("cast", {x}, {{"dtype", dtype}})[0]; }

Expr reshape(const Expr& x, const std::vector<int64_t>& shape) {
  return call_op("reshape", {x, Tensor::of(shape)})[0];
}

Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const Exprs choices = ExprAccess::wrap(ExprAccess::alike({if_true, if_false}));
  return call_op("where", {condition, choices[0], choices[1]})[0];
}

Expr random_uniform(const std::vector<int64_t>& shape, float low, float high) {
  return draw("random_uniform", shape, low, high);
}

Expr random_normal(const std::vector<int64_t>& shape, float mean, float stddev) {
  return draw("random_normal", shape, mean, stddev);
}

}  // namespace feedline
