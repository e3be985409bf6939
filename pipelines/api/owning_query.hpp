#pragma once

#include <utility>

#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// For a sequence that comes from no file. The query keeps it alive.
inline Query owning_query(io::Bases sequence) {
  const auto fragment = std::make_shared<io::Fragment>();
  const io::Bases& bases = fragment->first.bases = std::move(sequence);
  return {{{&bases, {0, bases.size()}}}, fragment};
}

}  // namespace dnamamba::pipelines
