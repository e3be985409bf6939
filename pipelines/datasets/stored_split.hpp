#pragma once

#include "io/formats/bed.hpp"
#include "models/format/card.hpp"

namespace dnamamba::pipelines {

// Throws what `stored_part` would, as far as the card can tell.
void check_has_part(const std::string& model, const models::Card& card, const io::Genome& genome, io::Part part);

// What the split.bed of the model's run gave to that part, in those files of the genome that the run read.
// They are matched by content, and any other file is an error.
io::Intervals stored_part(const std::string& model, const models::Card& card, const io::Genome& genome, io::Part part);

}  // namespace dnamamba::pipelines
