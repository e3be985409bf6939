#pragma once

#include <optional>
#include <span>

#include "io/formats/matrix_file.hpp"
#include "pipelines/embed/vector_rows.hpp"
#include "pipelines/engine/region_queries.hpp"
#include "pipelines/engine/row_writer.hpp"

namespace dnamamba::pipelines {

// Embeddings as a table, or as a matrix beside a table that says what its rows are.
class VectorWriter {
 public:
  // `regions` is null without --regions, and is not read before `add`.
  VectorWriter(const EmbedOptions& options, const io::Producer& producer, int64_t width, const Regions* regions);

  void add(std::span<const std::shared_ptr<Result>> results);
  void commit();

 private:
  [[nodiscard]] std::string line_of(const VectorRow& row, std::span<const float> values) const;
  void write(std::span<const VectorRow> rows);

  bool per_base_;
  int64_t width_;
  const Regions* regions_;
  std::optional<io::MatrixFile> matrix_;
  RowWriter table_;
};

// Where the table goes: the output, or for a matrix its index.
std::string table_path(const EmbedOptions& options);

}  // namespace dnamamba::pipelines
