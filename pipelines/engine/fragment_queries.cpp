#include "pipelines/engine/fragment_queries.hpp"

#include <algorithm>
#include <utility>

#include "io/sequence/artefacts.hpp"

namespace dnamamba::pipelines {
namespace {

void screen(Query& query, bool windows) {
  size_t kept = 0;
  std::string_view artefact;
  for (const SequenceView& mate : query.mates) {
    const io::Screened result = windows ? io::screen_window(*mate.bases, mate.range) : io::screen_read(*mate.bases);
    if (!result.artefact.empty()) {
      artefact = result.artefact;
    } else if (mate.known_bases() > 0) {
      query.mates[kept++] = {mate.bases, result.kept, mate.strand};
    }
  }
  if (kept == 0) {
    query.artefact = artefact;
  } else {
    query.mates.resize(kept);
  }
}

}  // namespace

QuerySource fragment_queries(io::FragmentReader& reader, std::optional<int64_t> window, std::optional<int64_t> step) {
  return [&reader, window, step, fragment = std::shared_ptr<const io::Fragment>(),
          start = int64_t{0}]() mutable -> std::optional<Query> {
    if (!fragment) {
      auto next = reader.next();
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

QuerySource screened(QuerySource source, bool windows) {
  return [source = std::move(source), windows] {
    std::optional<Query> query = source();
    if (query) screen(*query, windows);
    return query;
  };
}

std::string_view missing_reason(const Result& result) {
  if (result.known_bases() > 0) return {};
  if (result.length() > 0) return "all_n";
  return result.query.origin->first.sequence_stored ? "empty" : "sequence_not_stored";
}

}  // namespace dnamamba::pipelines
