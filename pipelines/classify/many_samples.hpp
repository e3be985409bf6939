// The samples of one run side by side.
#pragma once

#include <span>

#include "pipelines/api/classifier.hpp"
#include "pipelines/classify/sample_summary.hpp"

namespace dnamamba::pipelines {

// A row for each taxon that any sample has, and a column of shares for each sample.
std::string taxon_by_sample_table(std::span<const SampleSummary> samples, const io::Taxonomy& taxonomy);

std::string many_samples_page(std::span<const SampleSummary> samples, const Classifier& classifier,
                              const RunFacts& facts);

}  // namespace dnamamba::pipelines
