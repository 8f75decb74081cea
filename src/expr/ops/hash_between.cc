// Whether a hash of all the inputs, keyed by attribute "key" and brought into [0, "scale"), is in
// ["low", "high"). Users rely on the result never changing.

#include "base/wire.h"
#include "expr/ops/arguments.h"

namespace feedline {
namespace {

Kernel prepare_hash_between(const OpUse& use) {
  return [key = static_cast<uint64_t>(use.attrs.get<int64_t>("key")),
          scale = use.attrs.get<int64_t>("scale"), low = use.attrs.get<int64_t>("low"),
          high = use.attrs.get<int64_t>("high")](const Call& call) {
    uint64_t hash = key;
    for (size_t i = 0; i < call.num_inputs(); ++i) hash = mix(hash, hash_tensor(call.input(i)));
    const auto point = static_cast<int64_t>(below(scale, hash));
    call.output().assign_scalar(point >= low && point < high);
  };
}

std::vector<ValueInfo> infer_hash_between(const OpUse& use) {
  for (const char* name : {"key", "scale", "low", "high"}) use.attrs.get<int64_t>(name);
  return one_output(DType::kBool, Shape());
}

const bool kHashBetweenRegistered = register_ops({
    {"hash_between", 0, Op::kAnyNumber, 0, infer_hash_between, prepare_hash_between},
});

}  // namespace
}  // namespace feedline
