// Windows of a genome as the trainer and the engine take them.
#pragma once

#include "io/sequence/windows.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

inline SequenceView on_random_strand(const io::Genome& genome, const io::Interval& window, io::Random& random) {
  return {&genome.bases(window), window.range, random.coin() ? io::Strand::reverse : io::Strand::forward};
}

// The genome must outlive the source.
inline QuerySource window_queries(const io::Genome& genome, io::Intervals windows) {
  return [&genome, windows = std::move(windows), next = size_t{0}]() mutable -> std::optional<Query> {
    if (next == windows.size()) return std::nullopt;
    const io::Interval& window = windows[next++];
    return Query{{{&genome.bases(window), window.range}}, nullptr};
  };
}

}  // namespace dnamamba::pipelines
