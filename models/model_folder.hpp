// A model on disk: config.json and model.safetensors as mamba_ssm has them, then dnamamba.json and the
// safetensors of a head, k-mer tables, copy tables and an index, any of which may be absent.
#pragma once

#include <filesystem>

#include "models/format/model_location.hpp"
#include "models/model.hpp"

namespace dnamamba::models {

// Without reading or checking any weights. Empty for a folder that has none.
std::optional<Card> read_card(const std::filesystem::path& folder);

// The card of the result has its weights' checksum, even if the folder has no card.
Model load_model(const std::filesystem::path& folder);

// Writes the card last, so a folder that has one is complete. Only matrices take the given precision.
void save_model(const Model& model, const std::filesystem::path& folder, Precision precision);

}  // namespace dnamamba::models
