// What a model's card says of its training. It is also how a resumed run knows that nothing has changed.
#pragma once

#include "pipelines/training_job.hpp"

namespace dnamamba::pipelines {

// Names the model that a run starts from, with that model's own history.
io::Json describe_parent(const std::string& name, const models::Card& card);

io::Json describe_training(const TrainingOptions& options, const TrainingJob& job, const io::Genome& genome,
                           const io::Split& split, const models::Config& config, const io::Json& parent);

// Throws unless both describe the same data and settings. Files may have been moved or compressed.
void check_same_training(const io::Json& stored, const io::Json& wanted, const std::string& folder);

}  // namespace dnamamba::pipelines
