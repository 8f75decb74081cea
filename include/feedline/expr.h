#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "feedline/export.h"
#include "feedline/tensor.h"

namespace feedline {

class Expr;
class Value;
using Exprs = std::vector<Expr>;

// An element-wise op of one result, whose literals take the dtype of the other inputs.
FEEDLINE_API Expr elementwise(std::string_view name, const Exprs& inputs);

// A tensor for native ops. Inside a function that Dataset traces it is symbolic, and ops on it are
// recorded; anywhere else it is concrete, and they run at once. Both use the same kernels.
class FEEDLINE_API Expr {
  template <class T>
  using Widest = std::conditional_t<std::is_floating_point_v<T>, double,
                                    std::conditional_t<std::is_same_v<T, bool>, bool, int64_t>>;

 public:
  Expr(const Tensor& tensor);  // NOLINT(google-explicit-constructor)

  // A literal. Beside another Expr it takes that one's dtype, so `x / 255` works for a float `x`.
  // Alone it is bool, int64 or float32.
  template <class T>
    requires std::is_arithmetic_v<T>
  Expr(T literal)  // NOLINT(google-explicit-constructor)
      : Expr(Tensor::scalar(static_cast<Widest<T>>(literal))) {
    is_literal_ = true;
  }

  const TensorSpec& spec() const;
  bool is_symbolic() const;
  // Throws if it is symbolic.
  const Tensor& tensor() const;

  // A row. A negative index counts from the end.
  Expr operator[](const Expr& index) const;

  // As in Python, `/` gives floats, and `%` takes the divisor's sign. `&`, `|` and `!` are for
  // bools.
  // clang-format off
  friend Expr operator-(const Expr& a) { return elementwise("negative", {a}); }
  friend Expr operator!(const Expr& a) { return elementwise("logical_not", {a}); }
  friend Expr operator+(const Expr& a, const Expr& b) { return elementwise("add", {a, b}); }
  friend Expr operator-(const Expr& a, const Expr& b) { return elementwise("subtract", {a, b}); }
  friend Expr operator*(const Expr& a, const Expr& b) { return elementwise("multiply", {a, b}); }
  friend Expr operator/(const Expr& a, const Expr& b) { return elementwise("divide", {a, b}); }
  friend Expr operator%(const Expr& a, const Expr& b) { return elementwise("floormod", {a, b}); }
  friend Expr operator&(const Expr& a, const Expr& b) { return elementwise("logical_and", {a, b}); }
  friend Expr operator|(const Expr& a, const Expr& b) { return elementwise("logical_or", {a, b}); }
  friend Expr operator==(const Expr& a, const Expr& b) { return elementwise("equal", {a, b}); }
  friend Expr operator!=(const Expr& a, const Expr& b) { return elementwise("not_equal", {a, b}); }
  friend Expr operator<(const Expr& a, const Expr& b) { return elementwise("less", {a, b}); }
  friend Expr operator<=(const Expr& a, const Expr& b) { return elementwise("less_equal", {a, b}); }
  friend Expr operator>(const Expr& a, const Expr& b) { return elementwise("greater", {a, b}); }
  friend Expr operator>=(const Expr& a, const Expr& b) { return elementwise("greater_equal", {a, b}); }
  // clang-format on

 private:
  friend struct ExprAccess;
  explicit Expr(std::shared_ptr<const Value> value) : value_(std::move(value)) {}

  std::shared_ptr<const Value> value_;
  bool is_literal_ = false;
};

// Any native op, by name. docs/cpp.md lists the ops with their inputs and attributes.
using OpAttributes =
    std::map<std::string, std::variant<int64_t, std::vector<int64_t>, std::string, DType>>;
FEEDLINE_API Exprs call_op(std::string_view name, const Exprs& inputs,
                           const OpAttributes& attributes = {});

// Runs only the branch that `predicate` chooses. They must give the same dtypes.
FEEDLINE_API Exprs cond(const Expr& predicate, const std::function<Exprs()>& if_true,
                        const std::function<Exprs()>& if_false);

// Seeds the datasets that are built from now on. With no seed, each draws its own from the system.
FEEDLINE_API void set_seed(std::optional<int64_t> seed);

FEEDLINE_API Expr cast(const Expr& x, DType dtype);
// One dimension may be -1.
FEEDLINE_API Expr reshape(const Expr& x, const std::vector<int64_t>& shape);
FEEDLINE_API Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false);
// Float32 in [low, high), and with that mean and standard deviation.
FEEDLINE_API Expr random_uniform(const std::vector<int64_t>& shape, float low = 0, float high = 1);
FEEDLINE_API Expr random_normal(const std::vector<int64_t>& shape, float mean = 0,
                                float stddev = 1);

}  // namespace feedline
