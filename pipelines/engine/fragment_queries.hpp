#pragma once

#include "io/sources/fragment_reader.hpp"
#include "pipelines/core/options.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// One query for each fragment, or for each of a record's windows, which by default do not overlap.
QuerySource fragment_queries(io::FragmentSource fragments, std::optional<int64_t> window,
                             std::optional<int64_t> step = {});

// Those of the queries that fall to the shard.
QuerySource sharded(QuerySource source, Shard shard);

// Why a fragment's result has no values, or empty if it has.
std::string_view missing_reason(const Result& result);

}  // namespace dnamamba::pipelines
