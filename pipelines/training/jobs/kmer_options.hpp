// The k-mer tables that `finetune --kmers` adds.
#pragma once

#include "models/model.hpp"
#include "pipelines/core/training_options.hpp"

namespace dnamamba::pipelines {

// Empty without --kmers.
std::optional<models::KmerShape> kmers_for(const FinetuneOptions& options);

// Adds them, unless the model has them already.
void fit_kmer_tables(models::Model& model, const models::KmerShape& shape, const models::WeightSource& fresh);

}  // namespace dnamamba::pipelines
