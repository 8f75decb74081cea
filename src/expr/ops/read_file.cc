#include "expr/ops/arguments.h"
#include "io/file.h"

namespace feedline {
namespace {

std::vector<ValueInfo> infer_read_file(const OpUse& use) {
  if (use.dtype(0) != DType::kString) {
    fail(Code::kWrongType, "the file name must be a string, got {}", use.dtype(0));
  }
  require_scalar(use.shape(0), "the file name");
  return one_output(DType::kString, Shape());
}

void run_read_file(const Call& call) {
  require_scalar(call.input(0).shape(), "the file name");
  Bytes content = read_file_value(std::string(call.input(0).data<Bytes>()->view()));
  *call.output().allocate(DType::kString, Shape()).mutable_data<Bytes>() = std::move(content);
}

const bool kReadFileRegistered =
    register_ops({{"read_file", 1, 1, Op::kIo, infer_read_file, always(run_read_file)}});

}  // namespace
}  // namespace feedline
