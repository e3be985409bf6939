#include "pipelines/engine/row_writer.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <utility>

#include "io/base/tsv.hpp"
#include "io/base/units.hpp"
#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {

RowWriter::RowWriter(const std::string& path, std::vector<std::string> columns, Shard shard)
    : file_(path), shard_(shard), has_header_(!columns.empty()) {
  if (has_header_ && shard.count > 1) columns.push_back(shard.mark());
  for (const std::string& column : columns)
    file_.write(io::tsv_field(column) + (&column == &columns.back() ? '\n' : '\t'));
}

void RowWriter::add(std::span<const std::shared_ptr<Result>> results, const std::function<std::string(size_t)>& line) {
  write(results.size(), [&](size_t i) { return line(i) + shard_cell(results[i]->query); });
  tally(results);
}

void RowWriter::write(size_t count, const std::function<std::string(size_t)>& line) {
  constexpr size_t kLinesAtOnce = size_t{1} << 14U;
  for (size_t first = 0; first < count; first += kLinesAtOnce) {
    std::vector<std::string> lines(std::min(kLinesAtOnce, count - first));
    tbb::parallel_for(size_t{0}, lines.size(), [&](size_t i) { lines[i] = line(first + i) + '\n'; });
    for (const std::string& text : lines) file_.write(text);
  }
  rows_ += static_cast<int64_t>(count);
}

std::string RowWriter::shard_cell(const Query& query) const {
  if (shard_.count == 1) return {};
  if (has_header_) return fmt::format("\t{}", query.number);
  return query.number == shard_.index + 1 ? ' ' + shard_.mark() : "";
}

void RowWriter::tally(std::span<const std::shared_ptr<Result>> results) {
  for (const auto& result : results) {
    bases_ += static_cast<double>(result->length());
    if (const auto reason = missing_reason(*result); !reason.empty()) ++missing_[reason];
  }
  progress_.show(status());
}

void RowWriter::commit() {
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
