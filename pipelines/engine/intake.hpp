// The engine's first stage: from queries to results that are ready to be cut into slices.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "io/base/ahead.hpp"
#include "pipelines/engine/engine.hpp"

namespace dnamamba::pipelines {

// The length that every sequence must have, if the model's head is aligned.
std::optional<int64_t> only_length(const models::Model& model, const EngineSettings& settings);
// Throws at any other length. `subject` is what the message calls the sequence.
void check_length(int64_t length, std::optional<int64_t> only, std::string_view subject);

// Screens queries and chooses their strands, about a batch's worth at once and on several threads.
class Intake {
 public:
  Intake(QuerySource source, const models::Model& model, const EngineSettings& settings, int64_t batch_rows,
         int64_t threads);

  // Null at the end, and from then on.
  std::shared_ptr<Result> next();

 private:
  void take_more();
  [[nodiscard]] std::shared_ptr<Result> prepared(Query query) const;

  QuerySource source_;  // empty once it has ended
  std::optional<io::Ahead<Query>> ahead_;
  Screen screen_;
  size_t strand_count_;
  bool orients_;
  std::optional<int64_t> only_length_;
  int64_t batch_rows_;
  std::vector<Query> queries_;
  std::vector<std::shared_ptr<Result>> results_;
  size_t given_ = 0;
};

}  // namespace dnamamba::pipelines
