#pragma once

#include <string>

#include "io/base/producer.hpp"
#include "pipelines/classify/composition.hpp"

namespace dnamamba::pipelines {

// One page with no scripts, that loads nothing.
std::string html_report(const Composition& composition, const std::string& sample, const io::Producer& producer);

}  // namespace dnamamba::pipelines
