#pragma once

#include <memory>

#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

// Two stretches of one genome should have closer mean embeddings, by their cosine, than stretches of two. Each file is
// a genome. The data must outlive it.
std::unique_ptr<Objective> make_contrastive_objective(const TrainingData& data);

}  // namespace dnamamba::pipelines
