#include "expr/ops/string_arguments.h"
#include "io/file.h"

namespace feedline {
namespace {

std::vector<ValueInfo> infer_read_file(const OpUse& use) {
  require_one_string(use.input(0).spec, "the file name");
  return one_output(DType::kString, Shape());
}

void run_read_file(const Call& call) {
  call.output().assign_scalar(
      read_file_value(std::string(one_string(call.input(0), "the file name"))));
}

const bool kReadFileRegistered =
    register_ops({{"read_file", 1, 1, Op::kIo, infer_read_file, always(run_read_file)}});

}  // namespace
}  // namespace feedline
