#include "io/tar_samples.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/limits.h"
#include "io/record_file.h"
#include "io/tar.h"

namespace feedline {
namespace {

// Empty for a member of no sample.
std::string_view sample_key(const TarMember& member) {
  if (member.kind != TarMember::Kind::kFile && member.kind != TarMember::Kind::kIndirect) return {};
  const size_t name = member.name.rfind('/') + 1;
  const size_t dot = member.name.find('.', name);
  if (dot == std::string::npos || dot == name || member.name.starts_with("__MACOSX/")) return {};
  return std::string_view(member.name).substr(0, dot);
}

[[noreturn]] void refuse_cut_archive() {
  fail(Code::kDataLoss, "the archive is cut short: it lacks the blocks of zeros that end one");
}

// Only the header after a sample shows that it is whole. So no piece but padding is given until
// more of the archive is seen, and the end of the file is never taken for the end of the archive.
class TarSampleReader final : public RecordReader {
 public:
  std::optional<Piece> next(Input& input) override {
    if (input.peek(1).empty()) return std::nullopt;
    const TarMember first = member_at(input, 0);
    if (first.kind == TarMember::Kind::kPadding) return pass_padding(input);
    const std::string_view key = sample_key(first);
    if (key.empty()) {
      input.skip_to(input.offset() + first.end);
      if (input.peek(1).empty()) refuse_cut_archive();
      return kNoSample;
    }
    uint64_t size = first.end;
    for (uint64_t seen = size;;) {
      require_holdable(input, seen);
      const TarMember member = member_at(input, seen);
      const std::string_view its_key = sample_key(member);
      if (member.kind == TarMember::Kind::kPadding || (!its_key.empty() && its_key != key)) break;
      seen = member.end;
      if (!its_key.empty()) size = seen;
    }
    const std::string_view record = input.peek(size).substr(0, size);
    input.skip(size);
    return Piece{record};
  }

 private:
  static constexpr Piece kNoSample{.is_record = false, .count = 0};

  static TarMember member_at(Input& input, uint64_t offset) {
    std::optional<TarMember> member =
        read_tar_member([&](size_t size) { return input.peek(size); }, offset);
    if (!member) refuse_cut_archive();
    if (member->kind != TarMember::Kind::kDamaged) return *std::move(member);
    input.skip(member->end);
    const uint64_t place = input.offset() - kTarBlock;
    for (std::string_view rest; !(rest = input.peek(kTarBlock)).empty() && !is_tar_header(rest);) {
      input.skip(std::min(rest.size(), kTarBlock));
    }
    fail(Code::kDataLoss, "the tar header at offset {} is damaged", place);
  }

  static void require_holdable(Input& input, uint64_t size) {
    try {
      require_within(Limit::kRecordBytes, size, "the sample");
    } catch (const Error&) {
      input.skip_to(input.offset() + size);
      throw;
    }
  }

  // Another archive may follow, as `cat` joins them.
  static Piece pass_padding(Input& input) {
    const uint64_t start = input.offset();
    for (std::string_view window; !(window = input.peek(1)).empty();) {
      const size_t zeros = std::min(window.find_first_not_of('\0'), window.size());
      input.skip(zeros);
      if (zeros < window.size()) break;
    }
    if (input.offset() - start >= 2 * kTarBlock) return kNoSample;
    if (input.peek(1).empty()) refuse_cut_archive();
    fail(Code::kDataLoss, "a tar header is all zeros");
  }
};

class TarSamplesFormat final : public RecordFormat {
 public:
  std::string_view unit() const override { return "sample"; }
  std::optional<bool> recognises(std::string_view head) const override {
    return is_tar_header(head);
  }

  std::unique_ptr<RecordReader> open(Input& input) const override {
    const std::string_view head = input.peek(kTarBlock);
    if (head.size() < kTarBlock) {
      fail(Code::kDataLoss, "its {} bytes are too few for a tar archive", head.size());
    }
    if (!starts_as_tar(head)) fail(Code::kDataLoss, "it is not a tar archive, plain or gzip");
    return std::make_unique<TarSampleReader>();
  }
};

}  // namespace

RecordFormatPtr tar_samples_format() { return std::make_shared<TarSamplesFormat>(); }

TarSample split_tar_sample(std::string_view record) {
  TarSample sample;
  for (uint64_t offset = 0; offset < record.size();) {
    const std::optional<TarMember> member = read_tar_member([&](size_t) { return record; }, offset);
    if (!member || member->kind == TarMember::Kind::kDamaged || member->end > record.size()) {
      invalid("the record is not a part of a tar archive");
    }
    offset = member->end;
    const std::string_view key = sample_key(*member);
    if (key.empty()) continue;
    sample.key = key;
    std::string extension = member->name.substr(key.size() + 1);
    for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    sample.parts.push_back({std::move(extension), record.substr(member->start, member->size),
                            member->kind == TarMember::Kind::kIndirect});
  }
  return sample;
}

std::vector<std::string> survey_tar_extensions(std::span<const std::string> paths,
                                               const std::function<void()>& between_files) {
  constexpr int kSamples = 32;
  constexpr uint64_t kEnoughBytes = uint64_t{16} << 20;
  std::set<std::string> extensions;
  std::exception_ptr first_fault;
  for (const std::string& path : paths) {
    between_files();
    try {
      RecordFile file(path, open_file(path), {tar_samples_format()}, size_t{256} << 10);
      while (file.position().number < kSamples &&
             (extensions.empty() || file.position().offset < kEnoughBytes)) {
        const std::optional<Piece> piece = file.next();
        if (!piece) break;
        for (TarSample::Part& part : split_tar_sample(piece->record).parts) {
          extensions.insert(std::move(part.extension));
        }
      }
    } catch (const Error&) {  // Damage is reported at its place, when the file is read.
      if (is_io_failure(std::current_exception())) throw;
      if (!first_fault) first_fault = std::current_exception();
    }
    if (!extensions.empty()) return {extensions.begin(), extensions.end()};
  }
  if (first_fault) std::rethrow_exception(first_fault);
  invalid("the archives hold no file with a name like 'key.extension'");
}

}  // namespace feedline
