#include "support.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

#include "io/tfrecord.h"
#include "kernels/chain.h"

namespace feedline::test {
namespace {

std::string show(const Tensor& tensor) {
  if (tensor.shape().rank() > 0) {
    std::string rows;
    for (int64_t i = 0; i < tensor.shape()[0]; ++i)
      rows += (i > 0 ? "," : "") + show(tensor.row(i));
    return "[" + rows + "]";
  }
  if (tensor.dtype() == DType::kString) return std::string(tensor.data<Bytes>()->view());
  if (is_floating(tensor.dtype())) {
    return fmt::format("{:#.9g}", *cast_tensor(tensor, DType::kFloat64).data<double>());
  }
  return std::to_string(*cast_tensor(tensor, DType::kInt64).data<int64_t>());
}

struct Folder {
  Folder() : path(std::filesystem::temp_directory_path() / "feedline-test-XXXXXX") {
    if (!mkdtemp(path.data())) throw std::runtime_error("cannot make " + path);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path); }

  std::string path;
};

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::string show(const Element& element) {
  std::string text;
  for (size_t i = 0; i < element.size(); ++i) text += (i > 0 ? ":" : "") + show(element[i]);
  return text;
}

std::string joined(const Texts& texts) { return fmt::format("{}", fmt::join(texts, " ")); }

Texts words(const std::string& line) {
  Texts texts;
  std::istringstream in(line);
  for (std::string word; in >> word;) texts.push_back(word);
  return texts;
}

Texts from(const Texts& texts, size_t first) {
  return {texts.begin() + static_cast<ptrdiff_t>(std::min(first, texts.size())), texts.end()};
}

Texts read(Iterator& iterator, size_t limit) {
  Texts texts;
  while (texts.size() < limit) {
    try {
      const std::optional<Element> element = iterator.next();
      if (!element) break;
      texts.push_back(show(*element));
    } catch (const Error& error) {
      if (error.code() == Code::kDeadlineExceeded) throw;  // It takes no position.
      texts.emplace_back("!");
    }
  }
  return texts;
}

Texts read(const Dataset& dataset) {
  Iterator iterator = dataset.iterator(0);
  return read(iterator);
}

int64_t number(const Element& element) { return element.at(0).values<int64_t>()[0]; }

Element element_of(int64_t value) { return {Tensor::scalar(value)}; }

Expr ints(const std::vector<int64_t>& values) { return Tensor::of(values); }

Dataset generate(int64_t count, const Visit& visit) {
  const auto start = [count, visit] {
    return [count, visit, next = int64_t{0}]() mutable -> std::optional<Element> {
      if (next == count) return std::nullopt;
      visit(next++);
      return element_of(next - 1);
    };
  };
  return Dataset::from_generator(start, {kInt});
}

Dataset visiting(const Dataset& numbers, Calls calls, const Visit& visit) {
  const auto pass_on = [visit](const Element& element) {
    visit(number(element));
    return element;
  };
  return numbers.map(pass_on, numbers.element_spec(), calls);
}

Dataset failing_at(const Dataset& numbers, int64_t faulty) {
  std::vector<int64_t> table(1000);
  std::iota(table.begin(), table.end(), 0);
  return numbers.map(
      [&](const Exprs& x) { return Exprs{ints(table)[where(x[0] == faulty, 1000, x[0])]}; });
}

Dataset streamed(const Dataset& dataset) {
  return dataset.filter([](const Exprs& /*x*/) { return Expr(true); });
}

testing::AssertionResult fails(const std::function<void()>& action, Code code, const Texts& parts) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code) {
      return testing::AssertionFailure() << "code " << int(error.code()) << ": " << message;
    }
    for (const std::string& part : parts) {
      if (message.find(part) != std::string::npos) continue;
      return testing::AssertionFailure() << "'" << part << "' is not in: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

std::string write_file(const std::string& name, const std::string& content) {
  static const Folder folder;
  const std::filesystem::path path = std::filesystem::path(folder.path) / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

Element next_of(Iterator& iterator) {
  std::optional<Element> element = iterator.next();
  if (!element) throw std::logic_error("the iterator has ended");
  return *std::move(element);
}

Element first_of(const Dataset& dataset) {
  Iterator iterator = dataset.iterator();
  return next_of(iterator);
}

std::string tfrecord_bytes(const Texts& records) {
  std::string bytes;
  for (const std::string& record : records) {
    const std::string length = bytes_of<uint64_t>(record.size());
    for (const std::string& part : {length, record}) bytes += part + bytes_of(masked_crc32c(part));
  }
  return bytes;
}

}  // namespace feedline::test
