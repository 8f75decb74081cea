#include "stages/parquet/row_group.h"

#include <algorithm>

#include "base/host_lock.h"
#include "base/limits.h"
#include "io/file.h"
#include "plan/node.h"

namespace feedline::stages {
namespace {

void give_placeholder(const TensorSpec& spec, Slot& out) {
  Shape shape;
  for (const int64_t dim : spec.shape) shape.push_back(std::max<int64_t>(dim, 0));
  Tensor& tensor = out.allocate(spec.dtype, shape);
  if (spec.dtype != DType::kString) {
    std::fill_n(tensor.mutable_data(), tensor.byte_size(), std::byte{0});
  }
}

}  // namespace

ParquetFile ParquetFile::look_at(const std::string& path) {
  const std::unique_ptr<File> file = open_file(path);
  return {path, absolute_path(path), file->version().size, file->version().modified_ns,
          hash_of_ends(*file)};
}

void ParquetFile::require_unchanged() const {
  const FileVersion now = open_file(absolute)->version();
  if (now.size != size || now.modified_ns != modified_ns) {
    throw FileChanged("the file changed after its dataset was made");
  }
}

std::string GroupPlace::describe_row(int64_t row) const {
  return text("row {} of '{}'", first_row + row, file->path);
}

void RowGroup::load(const Node& node, const ParquetTable& table, const GroupPlace& place,
                    const Tensor& wanted) {
  if (is_loaded()) return;
  host_lock::release();  // Whoever is loading needs that lock to finish.
  const std::lock_guard lock(loading_);
  if (is_loaded()) return;
  if (node.runtime().is_stopping()) throw Cancelled();
  const Counters::Busy busy(node.counters());
  const Clock::time_point began = Clock::now();
  try {
    decode(table, place, wanted);
  } catch (...) {
    fault_ = capture_error(
        node.label(), text("row group {} of '{}', rows {} to {}", place.number, place.file->path,
                           place.first_row, place.first_row + place.rows - 1));
  }
  host_lock::release();
  node.counters().nanos.add(Clock::now() - began);
  node.counters().bytes.add(static_cast<int64_t>(bytes_));
  token_.reset();
  is_loaded_.store(true, std::memory_order_release);
}

void RowGroup::decode(const ParquetTable& table, const GroupPlace& place, const Tensor& wanted) {
  const ParquetFile& file = *place.file;
  // Opening it here also tells a cache which files its values come from.
  file.require_unchanged();
  const auto address = [](void* of) { return Tensor::scalar(reinterpret_cast<int64_t>(of)); };
  const Element result = table.decode->call(
      {Tensor::scalar(Bytes(file.absolute)),
       Tensor::scalar(static_cast<int64_t>(mix(file.ends, file.modified_ns))),
       Tensor::scalar(place.number), wanted, Tensor::scalar(limit(Limit::kRecordBytes)),
       address(&batch_.array), address(&batch_.schema)});
  host_lock::release();
  file.require_unchanged();
  require_matches({{DType::kInt64, Shape()}, {DType::kString, Shape()}}, result);
  if (const std::string_view damage = result[1].data<Bytes>()->view(); !damage.empty()) {
    fail(Code::kDataLoss, "it is damaged: {}", damage);
  }
  require_within(Limit::kRecordBytes, integer_at(result[0]), "what is read of the row group");
  if (!batch_.array.release || batch_.array.length != place.rows) {
    fail(Code::kDataLoss, "it has {} rows, but the footer says {}", batch_.array.length,
         place.rows);
  }
  bytes_ = integer_at(result[0]);
  columns_.resize(table.fields.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (wanted.data<bool>()[i]) columns_[i].emplace(batch_, table.fields[i]);
  }
}

void RowGroup::read(const ParquetTable& table, int64_t row, std::span<Slot> out) const {
  if (fault_) std::rethrow_exception(fault_);
  for (size_t i = 0; const std::optional<ArrowColumn>& column : columns_) {
    if (column) {
      column->read(row, out[i]);
    } else {
      give_placeholder(table.fields[i].spec, out[i]);
    }
    ++i;
  }
}

Ref<Payload> RowGroup::without_values() {
  if (!bare_) bare_ = make_ref<RowGroup>(index, nullptr);
  return bare_;
}

}  // namespace feedline::stages
