#pragma once

#include "io/base/producer.hpp"
#include "pipelines/explain/explained_records.hpp"

namespace dnamamba::pipelines {

// Sequence logos of as many of the first records as a browser bears. `measure` says what an answer is.
std::string logo_page(std::span<const ExplainedRecord> records, std::string_view measure, const io::Producer& producer);

}  // namespace dnamamba::pipelines
