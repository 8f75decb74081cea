#pragma once

#include <span>

#include "base/wire.h"
#include "runtime/workers/transport.h"

namespace feedline {

class ParcelWriter : public Writer {
 public:
  // The parcel may share their memory.
  void values(std::span<const Tensor> values);
  void large_string(std::string bytes);

  Parcel finish();

 private:
  std::vector<Tensor> arrays_;
};

// The parcel must outlive it.
class ParcelReader : public Reader {
 public:
  explicit ParcelReader(const Parcel& parcel);

  // Copies, which are the caller's alone.
  Element values();
  std::string_view large_string();

 private:
  const Tensor& next_array();

  std::span<const Tensor> arrays_;
};

}  // namespace feedline
