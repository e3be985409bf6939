#include "pipelines/embed/vector_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/base/error.hpp"
#include "io/sequence/windows.hpp"
#include "pipelines/engine/fragment_queries.hpp"

namespace dnamamba::pipelines {

std::vector<float> VectorRow::values(int64_t width) const {
  if (sums.empty()) return result->embedding(width);
  std::vector<float> vector(width, NAN);
  if (view.known_bases() == 0) return vector;
  const auto strands = static_cast<float>(result->strand_count);
  std::ranges::transform(sums, vector.begin(), [&](float sum) { return sum / strands; });
  return vector;
}

std::string_view VectorRow::reason() const {
  if (view.known_bases() > 0) return {};
  return view.length() > 0 ? "all_n" : missing_reason(*result);
}

void for_each_vector_row(const Result& result, bool per_base, int64_t width,
                         const std::function<void(const VectorRow&)>& visit) {
  const SequenceView& whole = result.query.mates[0];
  if (!per_base || whole.length() == 0) return visit({&result, whole, {}});
  const std::span<const float> bins = result.bins;
  for (int64_t base = 0; base < whole.length(); ++base)
    visit({&result, whole.part(base, 1), bins.empty() ? bins : bins.subspan(base * width, width)});
}

EngineSettings embed_settings(const Session& session, const EmbedOptions& options) {
  const models::Pool pool = options.pool == PoolChoice::last ? models::Pool::last : models::Pool::mean;
  EngineSettings settings = session.embedding({options.inference.reading, pool, options.layer});
  if (options.pool == PoolChoice::none) settings.bin = 1;
  return settings;
}

// The vectors of one query are held together, until both strands have given theirs.
QuerySource within_limit(QuerySource source, const EngineSettings& settings) {
  if (!settings.bin) return source;
  return [source = std::move(source)] {
    std::optional<Query> query = source();
    if (query && query->mates[0].length() > io::kLongestWindow) {
      throw Error(fmt::format("--pool none takes at most 1Mi bases at a time, and {} has {}; add --window",
                              query->origin ? "'" + query->origin->first.id + "'" : "a region",
                              query->mates[0].length()));
    }
    return query;
  };
}

}  // namespace dnamamba::pipelines
