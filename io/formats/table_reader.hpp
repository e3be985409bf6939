// Sequences from the rows of a table: written out, or as intervals or names of a reference. BED is such a table.
#pragma once

#include "io/formats/bed.hpp"
#include "io/formats/kmer_words.hpp"
#include "io/formats/sheet_reader.hpp"
#include "io/sequence/record.hpp"

namespace dnamamba::io {

class AlignmentReference;

struct TableRow {
  Record record;  // without an id in the table, it has its interval or its number from 1
  int64_t line = 0;
  bool has_id = false;
  Cells labels;                      // one for each label column
  std::optional<std::string> split;  // where the table has that column
  std::string contig;                // of an interval
  int64_t start = 0;
};

// Whether it has a column of sequences that are written out.
bool is_sequence_table(std::unique_ptr<LineReader> lines);

class TableReader : public RecordReader {
 public:
  // Without `label_columns`, the labels are those of the column with a usual name, if there is one.
  // The reference may be null, and must outlive the reader.
  TableReader(std::unique_ptr<LineReader> lines, AlignmentReference* reference, const Cells& label_columns = {},
              Originals originals = Originals::dropped);

  // If not, it has no rows.
  [[nodiscard]] bool is_table() const { return sheet_.header().has_value(); }
  [[nodiscard]] const Cells& label_columns() const { return label_columns_; }

  std::optional<TableRow> next_row();
  std::optional<Record> next() override;

 private:
  // The first that the header has, or empty.
  [[nodiscard]] std::string column_among(const Cells& names) const;
  [[nodiscard]] std::string letters_of(const SheetRow& cells, TableRow& row);
  [[nodiscard]] std::string interval_letters(const SheetRow& cells, TableRow& row) const;

  SheetReader sheet_;
  AlignmentReference* reference_;
  Originals originals_;
  std::string sequence_column_, contig_column_, start_column_, end_column_, id_column_;
  Cells label_columns_;
  KmerWords kmer_words_;
  int64_t rows_ = 0;
};

}  // namespace dnamamba::io
