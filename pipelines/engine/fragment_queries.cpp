#include "pipelines/engine/fragment_queries.hpp"

#include <algorithm>
#include <utility>

namespace dnamamba::pipelines {

QuerySource fragment_queries(io::FragmentSource fragments, std::optional<int64_t> window, std::optional<int64_t> step) {
  return [fragments = std::move(fragments), window, step, fragment = std::shared_ptr<const io::Fragment>(),
          start = int64_t{0}]() mutable -> std::optional<Query> {
    if (!fragment) {
      auto next = fragments();
      if (!next) return std::nullopt;
      fragment = std::make_shared<const io::Fragment>(std::move(*next));
      start = 0;
    }
    const io::Bases& bases = fragment->first.bases;
    const io::Range range{start, std::min(bases.size(), start + window.value_or(bases.size()))};
    Query query{{{&bases, range}}, fragment};
    if (const auto& mate = fragment->second) query.mates.push_back({&mate->bases, {0, mate->bases.size()}});
    start += step.value_or(range.length());
    if (range.end == bases.size() || start >= bases.size()) fragment.reset();
    return query;
  };
}

QuerySource sharded(QuerySource source, Shard shard) {
  return [source = std::move(source), shard, position = int64_t{0}]() mutable {
    std::optional<Query> query = source();
    while (query && !shard.holds(position++)) query = source();
    if (query) query->number = position;
    return query;
  };
}

std::string_view missing_reason(const Result& result) {
  if (result.known_bases() > 0) return {};
  if (result.length() > 0) return "all_n";
  return result.query.origin->first.sequence_stored ? "empty" : "sequence_not_stored";
}

}  // namespace dnamamba::pipelines
