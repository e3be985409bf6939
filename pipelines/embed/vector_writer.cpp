#include "pipelines/embed/vector_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/base/error.hpp"
#include "io/base/tsv.hpp"

namespace dnamamba::pipelines {
namespace {

std::vector<std::string> columns_of(const EmbedOptions& options, int64_t width) {
  std::vector<std::string> columns{"id", "start", "end"};
  if (!options.regions.empty()) columns.insert(columns.end(), {"name", "strand"});
  if (!io::MatrixFile::is_named_by(options.inference.output)) {
    for (int64_t i = 0; i < width; ++i) columns.push_back(fmt::format("e{}", i));
  }
  columns.emplace_back("reason");
  return columns;
}

}  // namespace

std::string table_path(const EmbedOptions& options) {
  const std::string& output = options.inference.output;
  if (io::MatrixFile::is_named_by(output))
    return options.index.empty() ? output.substr(0, output.rfind('.')) + ".index.tsv" : options.index;
  if (io::MatrixFile::is_named_by(output.substr(0, output.rfind('.'))) || output.ends_with(".npz"))
    throw UsageError(output + ": a matrix is not compressed; name it .npy or .safetensors");
  if (!options.index.empty()) throw UsageError("--index is for an output named .npy or .safetensors");
  return output;
}

VectorWriter::VectorWriter(const EmbedOptions& options, const io::Producer& producer, int64_t width,
                           const Regions* regions)
    : per_base_(options.pool == PoolChoice::none),
      width_(width),
      regions_(regions),
      table_(table_path(options), columns_of(options, width), options.inference.shard) {
  if (io::MatrixFile::is_named_by(options.inference.output))
    matrix_.emplace(options.inference.output, "embeddings", width, producer);
}

void VectorWriter::add(std::span<const std::shared_ptr<Result>> results) {
  constexpr size_t kRowsAtOnce = size_t{1} << 14U;
  std::vector<VectorRow> rows;
  const auto add_row = [&](const VectorRow& row) {
    rows.push_back(row);
    if (rows.size() < kRowsAtOnce) return;
    write(rows);
    rows.clear();
  };
  for (const auto& result : results) for_each_vector_row(*result, per_base_, width_, add_row);
  write(rows);
  table_.tally(results);
}

std::string VectorWriter::line_of(const VectorRow& row, std::span<const float> values) const {
  const Query& query = row.result->query;
  const io::BedRow* region = regions_ != nullptr ? &regions_->rows[query.region] : nullptr;
  std::string line = io::tsv_field(region != nullptr ? regions_->genome.contigs[region->interval.contig].name
                                                     : query.origin->first.id);
  const auto out = std::back_inserter(line);
  fmt::format_to(out, "\t{}\t{}", row.view.range.start, row.view.range.end);
  if (region != nullptr) {
    fmt::format_to(out, "\t{}\t{}", region->name.empty() ? "NA" : io::tsv_field(region->name),
                   region->strand == io::Strand::forward ? '+' : '-');
  }
  const std::string_view reason = row.reason();
  for (const float value : values)
    reason.empty() ? fmt::format_to(out, "\t{:.6g}", value) : fmt::format_to(out, "\tNA");
  return line.append("\t").append(reason.empty() ? "NA" : reason);
}

void VectorWriter::write(std::span<const VectorRow> rows) {
  std::vector<std::vector<float>> vectors(rows.size());
  table_.write(rows.size(), [&](size_t i) {
    vectors[i] = rows[i].values(width_);
    return line_of(rows[i], matrix_ ? std::span<const float>() : vectors[i]) + table_.shard_cell(rows[i].result->query);
  });
  if (!matrix_) return;
  for (const std::vector<float>& values : vectors) matrix_->write(values);
}

void VectorWriter::commit() {
  if (matrix_) matrix_->commit();
  table_.commit();
}

}  // namespace dnamamba::pipelines
