#include "feedline/iterator.h"

#include "io/output_file.h"
#include "profile/report.h"
#include "runtime/iteration.h"

namespace feedline {

Iterator::Iterator(std::unique_ptr<Iteration> iteration) : iteration_(std::move(iteration)) {}
Iterator::Iterator(Iterator&&) noexcept = default;
Iterator& Iterator::operator=(Iterator&&) noexcept = default;
Iterator::~Iterator() = default;

std::optional<Element> Iterator::next() { return iteration_->next(); }
std::string Iterator::save() { return iteration_->save(); }
void Iterator::restore(std::string_view state) { iteration_->restore(state); }
Stats Iterator::stats() { return iteration_->profile().stats; }
void Iterator::report(const std::string& path) {
  publish_file(path, report_page(iteration_->profile()));
}
void Iterator::close() { iteration_->close(); }

}  // namespace feedline
