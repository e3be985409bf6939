#pragma once

#include "pipelines/api/allele_scorer.hpp"

namespace dnamamba::pipelines {

// Gives each locus its effects. Loci with the same window share the model's pass over the reference.
void find_gene_effects(const models::PreparedModel& model, const Runtime& runtime, const EngineSettings& settings,
                       std::span<Locus> loci);

}  // namespace dnamamba::pipelines
