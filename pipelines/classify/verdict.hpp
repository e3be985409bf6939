#pragma once

#include "pipelines/classify/profile.hpp"

namespace dnamamba::pipelines {

// One line on what a sample is, such as "mostly a fungus that this model does not know (Ascomycota, 84%)".
// The index holds only part of the `sampled` classes.
std::string verdict(const Profile& estimate, const io::Taxonomy& taxonomy, const std::vector<size_t>& sampled);

}  // namespace dnamamba::pipelines
