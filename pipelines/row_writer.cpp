#include "pipelines/row_writer.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <utility>

#include "io/tsv.hpp"
#include "io/units.hpp"
#include "pipelines/fragment_queries.hpp"

namespace dnamamba::pipelines {

RowWriter::RowWriter(const std::string& path, const std::vector<std::string>& columns) : file_(path) {
  for (const std::string& column : columns) unwritten_ += io::tsv_field(column) + '\t';
  if (!columns.empty()) unwritten_.back() = '\n';
}

void RowWriter::add(std::span<const std::shared_ptr<Result>> results, const std::function<std::string(size_t)>& line) {
  constexpr size_t kWriteBytes = size_t{1} << 16U;
  std::vector<std::string> lines(results.size());
  tbb::parallel_for(size_t{0}, results.size(), [&](size_t i) { lines[i] = line(i); });
  for (size_t i = 0; i < results.size(); ++i) {
    unwritten_.append(lines[i]) += '\n';
    bases_ += static_cast<double>(results[i]->length());
    if (const auto reason = missing_reason(*results[i]); !reason.empty()) ++missing_[reason];
  }
  rows_ += std::ssize(results);
  if (unwritten_.size() >= kWriteBytes) file_.write(std::exchange(unwritten_, {}));
  progress_.show(status());
}

void RowWriter::commit() {
  file_.write(unwritten_);
  file_.commit();
  for (const auto& [reason, count] : missing_)
    io::note(fmt::format("{} without values: {}", io::count_of(count, "row"), reason));
  io::note(status());
}

std::string RowWriter::status() const {
  return fmt::format("{}, {} in {} ({}/s)", io::count_of(rows_, "row"), io::format_bases(bases_),
                     io::format_duration(watch_.seconds()), io::format_bases(bases_ / watch_.seconds()));
}

}  // namespace dnamamba::pipelines
