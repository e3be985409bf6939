#pragma once

#include <string>

#include "pipelines/classify/composition.hpp"
#include "pipelines/classify/sample_summary.hpp"

namespace dnamamba::pipelines {

// One page with no scripts, that loads nothing.
std::string html_report(const Composition& composition, const SampleSummary& summary, const RunFacts& facts);

}  // namespace dnamamba::pipelines
