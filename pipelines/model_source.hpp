// The model that a job starts from.
#pragma once

#include "models/model.hpp"
#include "pipelines/runtime.hpp"

namespace dnamamba::pipelines {

// What `-m` names. Logs its name, checksum and context.
models::Model open_model(const std::string& name, const Runtime& runtime);

models::Config config_for(const ShapeOptions& shape);

}  // namespace dnamamba::pipelines
