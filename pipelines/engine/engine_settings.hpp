#pragma once

#include "pipelines/engine/engine.hpp"

namespace dnamamba::pipelines {

// What the options and the model's card decide between them, which it logs.
EngineSettings choose_engine_settings(const InferenceOptions& options, const models::Card& card, const Runtime& runtime,
                                      Output output, models::Pool pool);

}  // namespace dnamamba::pipelines
