// Ops on regular expressions. The pattern is their second input.

#include <re2/re2.h>

#include <memory>

#include "base/utf8.h"
#include "expr/ops/string_arguments.h"
#include "kernels/strings/writer.h"

namespace feedline {
namespace {

re2::StringPiece regex_piece(std::string_view text) { return {text.data(), text.size()}; }

// The last pattern that a kernel was given. Threads do not share one, since RE2 locks its automata.
class CompiledPattern {
 public:
  const RE2& of(const Tensor& pattern) {
    const std::string_view source = one_string(pattern, "pattern");
    if (!compiled_ || compiled_->pattern() != source) {
      compiled_ = std::make_shared<const RE2>(regex_piece(source), RE2::Quiet);
    }
    if (!compiled_->ok()) {
      invalid("the pattern {} is not valid in RE2's syntax: {}", excerpt(source),
              excerpt(compiled_->error()));
    }
    return *compiled_;
  }

 private:
  std::shared_ptr<const RE2> compiled_;
};

re2::StringPiece checked_rewrite(const RE2& pattern, const Tensor& rewrite) {
  const std::string_view source = one_string(rewrite, "rewrite");
  if (std::string problem; !pattern.CheckRewriteString(regex_piece(source), &problem)) {
    invalid("the rewrite {} is not valid: {}", excerpt(source), problem);
  }
  return regex_piece(source);
}

std::vector<ValueInfo> infer_regex_op(const OpUse& use, DType dtype) {
  const bool rewrites = use.inputs.size() > 2;
  require_one_string(use.input(1).spec, "pattern");
  if (rewrites) require_one_string(use.input(2).spec, "rewrite");
  // An op on constants runs at once, and would compile the pattern twice.
  if (!use.input(0).constant && use.input(1).constant) {
    CompiledPattern pattern;
    const RE2& compiled = pattern.of(use.input(1).constant);
    if (rewrites && use.input(2).constant) checked_rewrite(compiled, use.input(2).constant);
  }
  return one_for_each_string(use, dtype);
}

Kernel prepare_regex_full_match(const OpUse& /*use*/) {
  return [pattern = CompiledPattern()](const Call& call) mutable {
    const RE2& compiled = pattern.of(call.input(1));
    bool* next = call.output().allocate(DType::kBool, call.input(0).shape()).mutable_data<bool>();
    for (const Bytes& string : call.input(0).values<Bytes>()) {
      *next++ = RE2::FullMatch(regex_piece(string.view()), compiled);
    }
  };
}

Kernel prepare_regex_replace(const OpUse& use) {
  return [pattern = CompiledPattern(), only_first = use.attrs.flag("only_first"),
          writer = StringWriter()](const Call& call) mutable {
    const RE2& compiled = pattern.of(call.input(1));
    const re2::StringPiece rewrite = checked_rewrite(compiled, call.input(2));
    std::string replaced;
    writer.write_each(call.input(0), call.output(), [&](std::string_view in, std::string& out) {
      replaced = in;
      if (only_first) {
        RE2::Replace(&replaced, compiled, rewrite);
      } else {
        RE2::GlobalReplace(&replaced, compiled, rewrite);
      }
      out += replaced;
    });
  };
}

const bool kRegexOpsRegistered = register_ops({
    {"regex_full_match", 2, 2, 0,
     [](const OpUse& use) { return infer_regex_op(use, DType::kBool); }, prepare_regex_full_match},
    {"regex_replace", 3, 3, 0, [](const OpUse& use) { return infer_regex_op(use, DType::kString); },
     prepare_regex_replace},
});

}  // namespace
}  // namespace feedline
