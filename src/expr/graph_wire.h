#pragma once

#include <cstdint>
#include <vector>

#include "base/wire.h"
#include "expr/graph.h"

namespace feedline {

// Bytes cannot hold user code. It is listed beside them, and they refer to it by index.
using UserCodeTable = std::vector<UserCodePtr>;

void write_user_code(Writer& out, UserCodeTable& table, const UserCodePtr& code);

template <class T>
std::shared_ptr<const T> read_user_code(Reader& in, const UserCodeTable& table) {
  auto code = std::dynamic_pointer_cast<const T>(table[in.index(std::ssize(table))]);
  if (!code) damaged("user code is of the wrong kind");
  return code;
}

void write_attrs(Writer& out, UserCodeTable& table, const Attrs& attrs);
Attrs read_attrs(Reader& in, const UserCodeTable& table);

void write_graph(Writer& out, UserCodeTable& table, const Graph& graph);

// Infers every node again, so the result is as sound as a fresh trace.
GraphPtr read_graph(Reader& in, const UserCodeTable& table);

// Equal for graphs that compute alike, in any process. User code counts by its description only.
uint64_t fingerprint(const Graph& graph);

}  // namespace feedline
