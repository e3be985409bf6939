#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "io/base/log.hpp"
#include "io/base/output_file.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// A line for each result, with the run's progress and tally on stderr.
class RowWriter {
 public:
  // No columns give no header. A shard's table gains a last column, named by its mark, with each query's number.
  // Without a header, the mark follows the first line.
  RowWriter(const std::string& path, std::vector<std::string> columns, Shard shard);

  // `line` is given a result's index, and is called from several threads at once.
  void add(std::span<const std::shared_ptr<Result>> results, const std::function<std::string(size_t)>& line);
  // The two halves of that, for results that do not get one line each.
  void write(size_t count, const std::function<std::string(size_t)>& line);
  void tally(std::span<const std::shared_ptr<Result>> results);
  // What `write`'s lines must end with.
  [[nodiscard]] std::string shard_cell(const Query& query) const;
  void commit();

 private:
  [[nodiscard]] std::string status() const;

  io::OutputFile file_;
  Shard shard_;
  bool has_header_;
  int64_t rows_ = 0;
  double bases_ = 0;
  std::map<std::string_view, int64_t> missing_;
  io::Stopwatch watch_;
  io::Progress progress_;
};

}  // namespace dnamamba::pipelines
