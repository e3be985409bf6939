// What a model's card says of its training. It is also how a resumed run knows that nothing has changed.
#pragma once

#include "pipelines/training/distributed/ranks.hpp"
#include "pipelines/training/training_job.hpp"

namespace dnamamba::pipelines {

std::string split_checksum(const io::Split& split);

// Names the model that a run starts from, with that model's own history.
io::Json describe_parent(const std::string& name, const models::Card& card);

io::Json describe_training(const TrainingOptions& options, const TrainingJob& job, const io::Genome& genome,
                           const io::Split& split, const models::Config& config, const io::Json& parent);

// Whether the earlier run kept back less of a shared file than the later one keeps for testing.
bool trained_on_tests(const io::Json& earlier, const io::Json& later);
inline constexpr const char* kSeenTestsWarning =
    "the starting model's training may include bases that this run keeps for testing; give both the same "
    "--test-contigs";

std::string describe_hardware(const Runtime& runtime, const Ranks& ranks);

// How the first differs, or empty if both have the same data and settings. Files may have been moved or compressed.
std::string training_difference(const io::Json& first, const io::Json& second);
// Throws if there is one.
void check_same_training(const io::Json& stored, const io::Json& wanted, const std::string& folder);

}  // namespace dnamamba::pipelines
