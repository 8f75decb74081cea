// What the command line reads before it knows the format.

#include "api/inspect/text_kind.h"
#include "io/example_contents.h"
#include "kernels/codecs/embedded.h"
#include "protos.h"
#include "target.h"

namespace feedline::test {
namespace {

void tell_fuzzed_text(std::string_view input) {
  for (const bool is_whole : {false, true}) kind_of_text(input, is_whole);
}

std::vector<std::string> text_kind_seeds() {
  return {"a,b\n1,\"x\ny\"\n", "a\tb\r\n1\t2\r\n", "{\"a\": [1]}\n{\"a\": []}\n",
          "<html>\n",          "[1,\n2]",          "one line\ranother"};
}

void list_fuzzed_example(std::string_view input) {
  example::Contents contents;
  contents.read(input);
  for (const example::Contents::Entry& entry : contents.entries()) {
    for (const example::Contents::Values& values : contents.values_of(entry)) {
      values.for_each_string([](std::string_view string) { embedded_image_format(string); });
    }
  }
}

std::vector<std::string> example_contents_seeds() {
  using namespace proto;
  const std::string strings = field(1, field(1, "BM" + std::string(30, '\0')) + field(1, "GIF89a"));
  return {field(1, entry("i", integers({1, 300})) + entry("s", strings)),
          field(2, entry("f", field(1, field(2, field(1, "abcd"))) + field(1, strings)))};
}

const bool kInspectionTargetsRegistered =
    register_fuzz_target({"text_kind", tell_fuzzed_text, text_kind_seeds}) &&
    register_fuzz_target({"example_contents", list_fuzzed_example, example_contents_seeds});

}  // namespace
}  // namespace feedline::test
