// What the command line reads before it knows the format.

#include "api/inspect/file_kind.h"
#include "api/inspect/text_kind.h"
#include "file_bytes.h"
#include "io/example_contents.h"
#include "io/tfrecord.h"
#include "kernels/codecs/embedded.h"
#include "protos.h"
#include "target.h"

namespace feedline::test {
namespace {

// Damage is a kind of file too, so nothing may be thrown.
void tell_fuzzed_file(std::string_view input) {
  try {
    kind_of_file(std::make_shared<FileInMemory>(input));
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

std::vector<std::string> file_kind_seeds() {
  using namespace std::string_literals;
  std::string records;
  append_tfrecord(records, "a record");
  return {compressed(records, Compression::kGzip),
          compressed("a,b\n1,2\n", Compression::kZlib),
          "\xFF\xFE{\0}\0\n\0"s,
          "\0\0\x08\1\0\0\0\1x"s,
          "RIFF\4\0\0\0WAVE"s,
          "PAR1\x15\0"s};
}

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
    register_fuzz_target({"file_kind", tell_fuzzed_file, file_kind_seeds}) &&
    register_fuzz_target({"text_kind", tell_fuzzed_text, text_kind_seeds}) &&
    register_fuzz_target({"example_contents", list_fuzzed_example, example_contents_seeds});

}  // namespace
}  // namespace feedline::test
