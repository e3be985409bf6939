#include "pipelines/engine/track_queries.hpp"

#include <fmt/format.h>

#include <deque>
#include <unordered_set>
#include <utility>

#include "io/base/error.hpp"

namespace dnamamba::pipelines {

QuerySource with_distinct_names(QuerySource source) {
  return [source = std::move(source), names = std::unordered_set<std::string>()]() mutable {
    std::optional<Query> query = source();
    if (query && !names.insert(query->origin->first.id).second)
      throw Error(
          fmt::format("two records are named '{}', which the output cannot tell apart", query->origin->first.id));
    return query;
  };
}

QuerySource declared_to(std::span<io::TrackFile* const> tracks, const QuerySource& source) {
  std::deque<Query> queries;
  std::vector<io::TrackFile::Sequence> sequences;
  while (std::optional<Query> query = source()) {
    sequences.push_back({query->origin->first.id, query->mates[0].length()});
    queries.push_back(std::move(*query));
  }
  for (io::TrackFile* track : tracks) track->declare(sequences);
  return [queries = std::move(queries)]() mutable -> std::optional<Query> {
    if (queries.empty()) return std::nullopt;
    Query next = std::move(queries.front());
    queries.pop_front();
    return next;
  };
}

}  // namespace dnamamba::pipelines
