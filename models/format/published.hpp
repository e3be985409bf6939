// Other programs' checkpoints in our terms: mamba_ssm's and transformers' Mamba, Caduceus, PlantCaduceus and PlantCAD2.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/format/config.hpp"

namespace dnamamba::models {

inline constexpr const char* kEmbedding = "backbone.embedding.weight";
inline constexpr const char* kTiedHead = "lm_head.weight";
inline constexpr const char* kTokenizerFile = "tokenizer.json";

inline constexpr const char* kTokenizerConfigFile = "tokenizer_config.json";

// What a folder's config.json and tokenizer say of its weights.
class Dialect {
 public:
  // `has_step_biases` says whether the weights have a `dt_bias`, as Mamba-2's do and Mamba-1's do not.
  Dialect(const io::Json& json, const std::filesystem::path& config_path, bool has_step_biases = false);

  [[nodiscard]] const Config& config() const { return config_; }
  // The length that such models were trained at, where that is known.
  [[nodiscard]] std::optional<int64_t> context() const { return context_; }
  // For each token of ours, its row of the stored embedding. Empty where the rows are ours.
  [[nodiscard]] const std::map<int64_t, int64_t>& token_rows() const { return token_rows_; }

  // Every name that a parameter of ours may be stored under. A file that has several must hold one tensor in all.
  [[nodiscard]] std::vector<std::string> stored_names(const std::string& name) const;
  // Whether a stored tensor only repeats the settings.
  [[nodiscard]] bool is_redundant(const std::string& stored_name) const;

 private:
  [[nodiscard]] std::vector<std::string> caduceus_names(const std::string& name) const;

  [[nodiscard]] int64_t caduceus_context(const io::Json& json, const std::filesystem::path& folder) const;

  bool is_caduceus_ = false;
  std::optional<int64_t> context_;
  std::map<int64_t, int64_t> token_rows_;
  Config config_;
};

}  // namespace dnamamba::models
