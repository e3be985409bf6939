#pragma once

#include <string>

#include "pipelines/classify/composition.hpp"

namespace dnamamba::pipelines {

// One page with no scripts, that loads nothing.
std::string html_report(const Composition& composition, const std::string& sample, const std::string& model);

}  // namespace dnamamba::pipelines
