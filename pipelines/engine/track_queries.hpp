// Records for outputs that refer to them by name.
#pragma once

#include "io/formats/track_file.hpp"
#include "pipelines/engine/query.hpp"

namespace dnamamba::pipelines {

// Throws at the second record of a name.
QuerySource with_distinct_names(QuerySource source);

// Reads all of the source first, so that a pipe works too, and declares its records to the tracks.
QuerySource declared_to(std::span<io::TrackFile* const> tracks, const QuerySource& source);

}  // namespace dnamamba::pipelines
