// A sample's composition as text, for Kraken 2's readers and for people.
#pragma once

#include <string>

#include "pipelines/classify/composition.hpp"
#include "pipelines/core/options.hpp"

namespace dnamamba::pipelines {

// The format has no comments, so a shard's mark is the name of a last row without calls.
std::string kraken_report(const Composition& composition, Shard shard = {});

// The largest clades, for stderr.
std::string composition_summary(const Composition& composition);

}  // namespace dnamamba::pipelines
