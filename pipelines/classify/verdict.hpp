#pragma once

#include "pipelines/classify/profile.hpp"

namespace dnamamba::pipelines {

// One line on what a sample is, such as "mostly a fungus that this model does not know (Ascomycota, 84%)".
// `direct_calls` counts the calls that stop at each taxon. The index holds only part of the `sampled` classes.
std::string verdict(const Profile& estimate, const std::vector<int64_t>& direct_calls, const io::Taxonomy& taxonomy,
                    const std::vector<size_t>& sampled);

}  // namespace dnamamba::pipelines
