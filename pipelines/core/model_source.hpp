// The model that a job starts from.
#pragma once

#include "io/base/producer.hpp"
#include "io/formats/output_guard.hpp"
#include "models/model.hpp"
#include "pipelines/core/runtime.hpp"

namespace dnamamba::pipelines {

// What `-m` names. Logs its name, checksum and context.
models::Model open_model(const std::string& name);

// Throws unless the model was trained for it.
void require_ability(const models::Card& card, const std::string& name, models::Ability ability);

// Before any work: the inputs can be read, and no output destroys anything, the model's files included.
void check_paths(const std::string& model, std::vector<std::string> inputs, const io::Outputs& outputs, bool force);

// For the headers of what that model's job writes.
io::Producer producer_of(const std::string& name, const models::Card& card);

// What --context asks for, or the model's trained length. Empty for no limit.
std::optional<int64_t> choose_context(std::optional<int64_t> asked, const models::Card& card);

}  // namespace dnamamba::pipelines
