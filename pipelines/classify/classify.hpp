// `classify` for a caller that chooses the samples.
#pragma once

#include <functional>

#include "models/format/card.hpp"
#include "pipelines/classify/samples.hpp"

namespace dnamamba::pipelines {

// `done` is given each sample's index once its outputs are whole.
void classify_samples(const ClassifyOptions& options, const std::vector<ReadSample>& samples,
                      const std::function<void(size_t)>& done);

// Reads the samples and throws what that would with a model of this card, but writes nothing.
void dry_run_classification(const ClassifyOptions& options, const std::vector<ReadSample>& samples,
                            const models::Card& card);

}  // namespace dnamamba::pipelines
