// The sequences of one `explain`, and its arrays. docs/explain.md describes them.
#pragma once

#include "io/base/row_cells.hpp"
#include "io/sequence/fragment.hpp"
#include "pipelines/api/mutagenesis.hpp"

namespace dnamamba::pipelines {

struct ExplainedRecord {
  std::string id, letters;
  Explanation explanation;  // without contributions if it is all N
};

class ExplainedRecords {
 public:
  // Reads all of them first, so that one that is too long costs no work.
  ExplainedRecords(const io::FragmentSource& source, const models::Card& card);

  void explain(const Mutagenesis& mutagenesis);

  [[nodiscard]] std::span<const ExplainedRecord> all() const { return all_; }
  // Of both arrays: records, 4, and the longest's length.
  [[nodiscard]] std::vector<int64_t> shape() const { return {std::ssize(all_), io::kBaseCount, longest_}; }
  [[nodiscard]] std::vector<float> scores() const;
  [[nodiscard]] std::vector<float> one_hot() const;

  static io::TableColumns index_columns();
  void add_index_cells(io::RowCells& row, const ExplainedRecord& record) const;

 private:
  // A shorter one lies in the middle of its row, where TF-MoDISco looks.
  [[nodiscard]] int64_t offset_of(const ExplainedRecord& record) const {
    return (longest_ - std::ssize(record.letters)) / 2;
  }
  [[nodiscard]] std::vector<float> array_of(float (*value)(const ExplainedRecord&, int64_t at, int64_t base)) const;

  std::vector<ExplainedRecord> all_;
  int64_t longest_ = 0;
};

}  // namespace dnamamba::pipelines
