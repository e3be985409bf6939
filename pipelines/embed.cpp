#include <fmt/format.h>

#include "pipelines/inference.hpp"
#include "pipelines/table_job.hpp"

namespace dnamamba::pipelines {
namespace {

void append_embedding(int64_t width, const Result& result, std::string& line) {
  const auto out = std::back_inserter(line);
  const io::Range range = result.query.mates[0].range;
  fmt::format_to(out, "\t{}\t{}", range.start, range.end);
  if (const auto reason = missing_reason(result); !reason.empty()) {
    for (int64_t i = 0; i < width; ++i) line += "\tNA";
    fmt::format_to(out, "\t{}", reason);
  } else {
    for (const double value : result.mean()) fmt::format_to(out, "\t{:.6g}", value);
    line += "\tNA";
  }
}

}  // namespace

void embed(const EmbedOptions& options) {
  run_table_job(options.inference, [&](const models::Model& model) {
    const int64_t width = model.config.width;
    std::vector<std::string> columns{"start", "end"};
    for (int64_t i = 0; i < width; ++i) columns.push_back(fmt::format("e{}", i));
    columns.emplace_back("reason");
    return TableSpec{Output::hidden, options.pool == PoolChoice::mean ? models::Pool::mean : models::Pool::last,
                     columns,
                     [width](const Result& result, std::string& line) { append_embedding(width, result, line); }};
  });
}

}  // namespace dnamamba::pipelines
