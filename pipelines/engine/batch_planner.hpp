#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

struct Cutting {
  Readout readout = Readout::mean;
  bool both_strands = true;
  std::optional<int64_t> context;  // the longest piece; each starts from zero state
  bool last_piece_only = false;    // of those that hold a base other than N
  int64_t batch_rows = 0;
  bool streams = true;  // if not, no piece is ever divided
};

// A fork as the model takes it: each suffix resumes from the prefix.
struct PrefixTree {
  std::optional<Slice> prefix;
  std::vector<Slice> suffixes;

  [[nodiscard]] int64_t rows() const;
};

struct BatchPlan {
  std::vector<Slice> slices;
  std::vector<Result*> owners;                    // one for each slice
  std::shared_ptr<Result> unfinished;             // the last owner, if it goes on in the next batch
  std::vector<std::shared_ptr<Result>> finished;  // in input order; later batches add nothing to these
  std::vector<PrefixTree> forks;                  // instead of slices; each suffix finishes one result
};

// Takes a batch's worth of forks off the front, and at least one. None is cut at the context.
std::optional<BatchPlan> plan_forks(std::span<const Fork>& forks, const Cutting& cutting);

// Of queries whose results are yet to be added up. Null at the end.
using ResultSource = std::function<std::shared_ptr<Result>()>;

// Cuts queries into pieces and packs them into batches, in order. A piece is divided only if it is longer
// than a batch, and then at multiples of that length, so its neighbours do not decide where.
class BatchPlanner {
 public:
  BatchPlanner(ResultSource source, Cutting cutting);

  std::optional<BatchPlan> next();

 private:
  bool begin_query();
  bool begin_piece();
  [[nodiscard]] SequenceView whole_strand() const;
  [[nodiscard]] int64_t piece_count(const SequenceView& whole) const;

  ResultSource source_;
  Cutting cutting_;
  std::shared_ptr<Result> result_;
  size_t pass_ = 0;  // one for each mate and strand
  int64_t next_piece_ = 0;
  Slice rest_;  // of the current piece
};

}  // namespace dnamamba::pipelines
