#include "file_bytes.h"
#include "io/store/saved.h"
#include "target.h"

namespace feedline::test {
namespace {

using store::BlockEntry;
using store::ChunkHead;

const ElementSpec& fuzzed_row_spec() {
  static const ElementSpec spec = {{DType::kInt16, Shape()},
                                   {DType::kString, Shape::unknown(1)},
                                   {DType::kUInt8, Shape::unknown()}};
  return spec;
}

// The sealed head, and the blocks.
std::vector<std::string> chunk_parts(bool compress) {
  store::ChunkWriter writer({1, 2, fuzzed_row_spec(), {}, {}}, compress);
  for (const int64_t position : {0, 1, 7}) {
    writer.add(position, {Tensor::scalar<int16_t>(5), Tensor::of<Bytes>({Bytes("ab"), Bytes()}),
                          Tensor::of(std::vector<uint8_t>(position * 9, 1))});
  }
  const std::vector<std::string_view> parts = writer.finish();
  return {parts.begin(), parts.end()};
}

void read_fuzzed_block(const File& file, const BlockEntry& entry, const ElementSpec& spec) {
  store::Block block;
  block.load(file, entry);
  std::vector<Slot> slots(spec.size());
  for (int64_t row = 0; row < entry.rows.count; ++row) block.read(row, spec, slots);
}

void read_fuzzed_chunk(std::string_view bytes) {
  const FileInMemory file(bytes);
  const ChunkHead head = store::read_chunk_head(file);
  for (const BlockEntry& entry : head.blocks) read_fuzzed_block(file, entry, head.spec);
  store::ChunkIndex index;
  index.add("", head);
  index.add("", head);
}

// All but the first target make the checksum after the mutation, or it would refuse every input.
const bool kStoreTargetsRegistered =
    register_fuzz_target({"chunk", read_fuzzed_chunk,
                          [] {
                            return std::vector{chunk_parts(false)[0] + chunk_parts(false)[1],
                                               chunk_parts(true)[0] + chunk_parts(true)[1]};
                          }}) &&
    register_fuzz_target({"chunk_head",
                          [](std::string_view bytes) {
                            static const std::string blocks = chunk_parts(true)[1];
                            read_fuzzed_chunk(seal(store::kChunkFormat, bytes) + blocks);
                          },
                          [] {
                            return std::vector{
                                std::string(unseal(store::kChunkFormat, chunk_parts(true)[0]))};
                          }}) &&
    register_fuzz_target({"chunk_block",
                          [](std::string_view bytes) {
                            read_fuzzed_block(
                                FileInMemory(bytes),
                                {{0, 3}, 0, bytes.size(), bytes.size(), hash_bytes(bytes)},
                                fuzzed_row_spec());
                          },
                          [] { return std::vector{chunk_parts(false)[1]}; }}) &&
    register_fuzz_target(
        {"saved_manifest",
         [](std::string_view bytes) {
           store::Manifest::decode(seal({"FLDS", "", 1}, bytes)).length();
         },
         [] {
           const store::Manifest manifest{1, 2, 3, fuzzed_row_spec(), "[]", {{-1, 2}, {4, 1}}};
           return std::vector{std::string(unseal({"FLDS", "", 1}, manifest.encode()))};
         }}) &&
    register_fuzz_target(
        {"source_list",
         [](std::string_view bytes) { store::decode_sources(seal({"FLSO", "", 1}, bytes)); },
         [] {
           const std::string sealed = store::encode_sources({{"a", 1, 2, 3}, {"b"}});
           return std::vector{std::string(unseal({"FLSO", "", 1}, sealed))};
         }});

}  // namespace
}  // namespace feedline::test
