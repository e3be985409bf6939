// What a sample's page shares with the page of many.
#pragma once

#include "pipelines/api/classifier.hpp"
#include "pipelines/classify/sample_summary.hpp"

namespace dnamamba::pipelines {

std::string grouped_digits(int64_t count);
std::string percent_html(double share);

// What the model knows and how it was run, and the footer.
std::string closing_sections(const Classifier& classifier, const RunFacts& facts);

}  // namespace dnamamba::pipelines
