#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/ref.h"
#include "base/slot.h"

namespace feedline {

// Sets `out` to `piece(0)`, `piece(1)` and so on. They lie within `whole`, and keep it alive, so
// together they should use most of it.
template <class Piece>
void share_pieces(const Bytes& whole, std::span<Bytes> out, const Piece& piece) {
  auto* owner = const_cast<RefCounted*>(whole.owner());
  uint32_t count = 0;
  for (size_t i = 0; i < out.size(); ++i) count += static_cast<uint32_t>(!piece(i).empty());
  if (owner) owner->retain(count);
  for (size_t i = 0; i < out.size(); ++i) {
    const std::string_view view = piece(i);
    out[i] = view.empty() ? Bytes() : Bytes(view, Ref<RefCounted>(owner));
  }
}

// Makes a tensor of new strings, with one allocation for all their text. Reuse it.
class StringWriter {
 public:
  void clear() {
    text_.clear();
    ends_.clear();
  }

  // Append the next string's text to this, and then call end_string().
  std::string& text() { return text_; }
  void end_string() { ends_.push_back(text_.size()); }

  void add(std::string_view whole) {
    text_ += whole;
    end_string();
  }

  int64_t count() const { return std::ssize(ends_); }

  // `shape` holds count() strings.
  void write(const Shape& shape, Slot& out);

  // A string for each of `strings`: what `append(string, text)` appends to `text`.
  template <class Append>
  void write_each(const Tensor& strings, Slot& out, const Append& append) {
    clear();
    for (const Bytes& string : strings.values<Bytes>()) {
      append(string.view(), text_);
      end_string();
    }
    write(strings.shape(), out);
  }

 private:
  std::string text_;
  std::vector<size_t> ends_;
};

}  // namespace feedline
