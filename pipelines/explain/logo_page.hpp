#pragma once

#include "io/base/producer.hpp"
#include "pipelines/api/mutagenesis.hpp"

namespace dnamamba::pipelines {

struct ExplainedRecord {
  std::string id, letters;
  Explanation explanation;  // without contributions if it is all N
};

// Sequence logos of as many of the first records as a browser bears. `measure` says what an answer is.
std::string logo_page(std::span<const ExplainedRecord> records, std::string_view measure, const io::Producer& producer);

}  // namespace dnamamba::pipelines
