// A sample's composition as text, for Kraken 2's readers and for people.
#pragma once

#include <string>

#include "pipelines/classify/composition.hpp"

namespace dnamamba::pipelines {

std::string kraken_report(const Composition& composition);

// The largest clades, for stderr.
std::string composition_summary(const Composition& composition);

}  // namespace dnamamba::pipelines
