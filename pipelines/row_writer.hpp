#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "io/log.hpp"
#include "io/output_file.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// A line for each result, with the run's progress and tally on stderr.
class RowWriter {
 public:
  // No columns give no header.
  RowWriter(const std::string& path, const std::vector<std::string>& columns);

  // `line` is given a result's index, and is called from several threads at once.
  void add(std::span<const std::shared_ptr<Result>> results, const std::function<std::string(size_t)>& line);
  // The two halves of that, for results that do not get one line each.
  void write(size_t count, const std::function<std::string(size_t)>& line);
  void tally(std::span<const std::shared_ptr<Result>> results);
  void commit();

 private:
  [[nodiscard]] std::string status() const;

  io::OutputFile file_;
  int64_t rows_ = 0;
  double bases_ = 0;
  std::map<std::string_view, int64_t> missing_;
  io::Stopwatch watch_;
  io::Progress progress_;
};

}  // namespace dnamamba::pipelines
