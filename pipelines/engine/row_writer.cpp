#include "pipelines/engine/row_writer.hpp"

#include <fmt/format.h>

#include <mutex>
#include <utility>

#include "io/base/tsv.hpp"
#include "io/base/units.hpp"
#include "pipelines/core/stretches.hpp"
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
  for (size_t done = 0; done < count; done += kLinesAtOnce) {
    const size_t lines = std::min(kLinesAtOnce, count - done);
    std::vector<std::string> texts((lines + kStretch - 1) / kStretch);
    for_each_stretch(lines, [&](size_t first, size_t end) {
      std::string text;
      for (size_t i = first; i < end; ++i) text.append(line(done + i)) += '\n';
      texts[first / kStretch] = std::move(text);
    });
    for (const std::string& text : texts) file_.write(text);
  }
  rows_ += static_cast<int64_t>(count);
}

std::string RowWriter::shard_cell(const Query& query) const {
  if (shard_.count == 1) return {};
  if (has_header_) return fmt::format("\t{}", query.number);
  return query.number == shard_.index + 1 ? ' ' + shard_.mark() : "";
}

void RowWriter::tally(std::span<const std::shared_ptr<Result>> results) {
  std::mutex mutex;
  for_each_stretch(results.size(), [&](size_t first, size_t end) {
    int64_t bases = 0;
    std::vector<std::string_view> reasons;
    for (const auto& result : results.subspan(first, end - first)) {
      bases += result->length();
      if (const auto reason = missing_reason(*result); !reason.empty()) reasons.push_back(reason);
    }
    const std::scoped_lock lock(mutex);
    bases_ += static_cast<double>(bases);
    for (const std::string_view reason : reasons) ++missing_[reason];
  });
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
