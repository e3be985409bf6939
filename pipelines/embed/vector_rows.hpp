// The rows of `embed`: one for each query, or for each of its bases.
#pragma once

#include <functional>
#include <span>

#include "pipelines/api/session.hpp"
#include "pipelines/embed/embed.hpp"

namespace dnamamba::pipelines {

struct VectorRow {
  const Result* result;
  SequenceView view;
  std::span<const float> sums;  // over the strands, for a row that is one base

  // NaN without a known base.
  [[nodiscard]] std::vector<float> values(int64_t width) const;
  // Why it has no values, or empty.
  [[nodiscard]] std::string_view reason() const;
};

void for_each_vector_row(const Result& result, bool per_base, int64_t width,
                         const std::function<void(const VectorRow&)>& visit);

EngineSettings embed_settings(const Session& session, const EmbedOptions& options);

// Throws at a query that is too long for a vector a base, if the settings ask for that.
QuerySource within_limit(QuerySource source, const EngineSettings& settings);

}  // namespace dnamamba::pipelines
