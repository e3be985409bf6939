#include "pipelines/embed/vector_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/base/error.hpp"
#include "io/base/tsv.hpp"
#include "pipelines/engine/fragment_queries.hpp"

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
  std::vector<Row> rows;
  const auto add_row = [&](const Row& row) {
    rows.push_back(row);
    if (rows.size() < kRowsAtOnce) return;
    write(rows);
    rows.clear();
  };
  for (const auto& result : results) {
    const SequenceView& whole = result->query.mates[0];
    if (!per_base_ || whole.length() == 0) add_row({result.get(), whole, {}});
    for (int64_t base = 0; per_base_ && base < whole.length(); ++base) {
      const std::span<const float> bins = result->bins;
      add_row({result.get(), whole.part(base, 1), bins.empty() ? bins : bins.subspan(base * width_, width_)});
    }
  }
  write(rows);
  table_.tally(results);
}

std::vector<float> VectorWriter::vector_of(const Row& row) const {
  std::vector<float> values(width_, NAN);
  if (row.view.known_bases() == 0) return values;
  if (per_base_) {
    const auto strands = static_cast<float>(row.result->strand_count);
    std::transform(row.sums.begin(), row.sums.end(), values.begin(), [&](float sum) { return sum / strands; });
  } else {
    const std::vector<double> mean = row.result->mean();
    std::copy(mean.begin(), mean.end(), values.begin());
  }
  return values;
}

std::string VectorWriter::line_of(const Row& row, std::span<const float> values) const {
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
  const bool is_missing = row.view.known_bases() == 0;
  for (const float value : values) is_missing ? fmt::format_to(out, "\tNA") : fmt::format_to(out, "\t{:.6g}", value);
  const std::string_view reason = row.view.length() > 0 ? "all_n" : missing_reason(*row.result);
  return line.append("\t").append(is_missing ? reason : "NA");
}

void VectorWriter::write(std::span<const Row> rows) {
  std::vector<std::vector<float>> vectors(rows.size());
  table_.write(rows.size(), [&](size_t i) {
    vectors[i] = vector_of(rows[i]);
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
